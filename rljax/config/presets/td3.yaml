default:
  all:
    total_steps: 400_000
    num_envs: 16
    normalize_observations: floats
    normalize_rewards: true
    hidden_sizes: [128, 128]
    critic_layer_norm: true
    anneal_learning_rate: true
    batch_size: 128
    buffer_size: 1_000_000
    learning_starts: 5_000
    steps_per_update: 4
    tau: 0.02
    n_step: 3
    noise: ornstein-uhlenbeck
    noise_sigma: 0.2
    # Squared errors let a large penalty drown the small rewards that would teach an agent to avoid
    # it, and the agent learns to keep still. But only they give the mean, so they take over.
    huber_delta: exponential(0.05, 2)
  short_vector:
    total_steps: 40_000
    num_envs: 4
    hidden_sizes: [64, 64]
    learning_starts: 1_000
    huber_delta: null
    steps_per_update: 2
    noise_sigma: 0.3
  vector:
    total_steps: 1_000_000
    categorical: true
    learning_rate: 2e-3
    n_step: 1
    policy_delay: 3
    learning_starts: 10_000
    noise: gaussian
    noise_hold: 16
    noise_sigma: linear(0.5, 0.1, 100_000)
  # FlashSAC's batch, rate and targets for many envs, at the same steps per update as on a CPU.
  vector_accelerator:
    total_steps: 3_000_000
    num_envs: 64
    hidden_sizes: [256, 256]
    learning_rate: 3e-4
    batch_size: 2_048
    policy_delay: 2
    tau: 0.01
  picture:
    encoder: small
    learning_rate: 3e-4
    batch_size: 64
    buffer_size: 100_000
  hindsight:
    gamma: 0.95
  hindsight_cpu:
    total_steps: 300_000
    steps_per_update: 2
    batch_size: 256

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
