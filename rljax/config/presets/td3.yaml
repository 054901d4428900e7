default:
  all:
    batch_size: 256
  vector:
    num_envs: 4
    n_step: 3
    noise_sigma: 0.2
    anneal_learning_rate: true
  box2d:
    total_steps: 200_000
    hidden_sizes: [128, 128]
    critic_layer_norm: true
    batch_size: 128
    buffer_size: 1_000_000
    learning_starts: 5_000
    steps_per_update: 2
  BipedalWalker-v3:
    total_steps: 500_000
    gamma: 0.98
  mujoco:
    total_steps: 1_000_000
    buffer_size: 1_000_000
    learning_starts: 10_000
    learning_rate: 3e-4
    anneal_learning_rate: false
    n_step: 1
    noise_sigma: 0.1
  Pendulum-v1:
    total_steps: 20_000
    hidden_sizes: [64, 64]
    batch_size: 128
    gamma: 0.98

# Fujimoto et al. (2018). The authors' code has since moved to other sizes and rates.
paper:
  all:
    total_steps: 1_000_000
    hidden_sizes: [400, 300]
    batch_size: 100
    buffer_size: 1_000_000
    learning_starts: 1_000
  Ant-v3: &later
    learning_starts: 10_000
  Ant-v4: *later
  Ant-v5: *later
  HalfCheetah-v3: *later
  HalfCheetah-v4: *later
  HalfCheetah-v5: *later
