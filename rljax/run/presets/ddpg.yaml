default:
  all:
    batch_size: 256
  vector:
    num_envs: 4
    n_step: 3
    noise_sigma: 0.2
    anneal_learning_rate: true
  mujoco:
    total_steps: 1_000_000
    buffer_size: 1_000_000
    learning_starts: 10_000
    learning_rate: 3e-4
  Pendulum-v1:
    total_steps: 20_000
    hidden_sizes: [64, 64]
    batch_size: 128
    gamma: 0.98

# Lillicrap et al. (2016), without batch normalisation.
paper:
  all:
    total_steps: 2_500_000
    hidden_sizes: [400, 300]
    action_layer: 1
    learning_rate: 1e-4
    critic_learning_rate: 1e-3
    critic_weight_decay: 1e-2
    batch_size: 64
    buffer_size: 1_000_000
    learning_starts: 64
    tau: 0.001
    noise: ornstein-uhlenbeck
    noise_sigma: 0.2
