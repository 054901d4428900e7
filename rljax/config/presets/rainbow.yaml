default:
  like: c51
  all:
    prioritized: true
    priority_alpha: 0.5
    noisy: true
  other:
    num_envs: 16
    batch_size: 64
    steps_per_update: 16
    learning_starts: 10_000
  short_vector:
    total_steps: 250_000
  vector:
    total_steps: 400_000

# Hessel et al. (2018), with DQN Zoo's gradient clipping and protocol. Where the two disagree the
# paper wins: DQN Zoo has a noisy_sigma of 0.1 and an optimizer_epsilon of 0.005 / 32.
# Unlike in either, the dueling streams share their hidden layer, actions are random until
# learning_starts, and evaluation has no noise.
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

# Data-efficient Rainbow (van Hasselt et al., 2019), with the settings of Kaixhin/Rainbow. The
# streams and first actions differ as above, and hidden layers use bfloat16 where that is faster.
atari-100k:
  all:
    <<: *rainbow
    total_steps: 100_000
    hidden_sizes: [256]
    learning_rate: 1e-4
    max_grad_norm: 10
    batch_size: 32
    buffer_size: 100_000
    steps_per_update: 1
    learning_starts: 1_600
    n_step: 20
    target_update_period: 2_000
    noisy_sigma: 0.1
  atari:
    encoder: small
    pad_pictures: false  # as published, it never sees the last nine rows and columns
    atari_protocol: atari-100k
