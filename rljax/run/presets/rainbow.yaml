default:
  like: c51
  all:
    prioritized: true
    priority_alpha: 0.5
    noisy: true
  vector:
    total_steps: 250_000
    num_envs: 16
    batch_size: 64
    steps_per_update: 16
    learning_starts: 10_000

# Hessel et al. (2018).
paper:
  like: c51
  all: &rainbow
    double: true
    dueling: true
    prioritized: true
    priority_alpha: 0.5
    noisy: true
    n_step: 3
    learning_rate: 6.25e-5
    optimizer_epsilon: 1.5e-4
  atari:
    learning_starts: 20_000
    target_update_period: 2_000  # 8,000 env steps

# Data-efficient Rainbow (van Hasselt et al., 2019).
atari-100k:
  all:
    <<: *rainbow
    total_steps: 100_000
    hidden_sizes: [256]
    learning_rate: 1e-4
    max_grad_norm: 10
    batch_size: 32
    steps_per_update: 1
    learning_starts: 1_600
    n_step: 20
    target_update_period: 2_000
    noisy_sigma: 0.1
  atari:
    encoder: small
    atari_protocol: atari-100k
