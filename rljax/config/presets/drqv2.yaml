default:
  like: td3
  all:
    critic_layer_norm: false
    categorical: false
    noise_hold: 1
    n_step: 3
    huber_delta: null
    shared_encoder: false  # without pictures, it is plain DDPG with twin critics
    random_shift: 0
    noise_sigma: linear(1, 0.1, 50_000)
  short_vector:
    noise_sigma: linear(1, 0.1, 10_000)
  grid:
    shared_encoder: true
  picture:
    total_steps: 500_000
    shared_encoder: true
    random_shift: 4
    normalize_observations: floats
    anneal_learning_rate: false
    learning_starts: 2_000
    tau: 0.01
  picture_cpu:
    num_envs: 4
    encoder: small
    learning_rate: 1e-3
    batch_size: 64
    steps_per_update: 2
  # The paper's network and updates. Its replay of 6.4 GB fits a card of 12.
  picture_accelerator:
    encoder: drq
    hidden_sizes: [1024, 1024]
    learning_rate: 1e-4
    batch_size: 256
    steps_per_update: 2
    buffer_size: 300_000
  mujoco: &control_suite
    action_repeat: 2
    frame_stack: 3

# Yarats et al. (2022), with the settings of the authors' code. Its budgets count frames, of which
# a step has two. Tasks that it does not call easy or hard have its medium ones.
# Unlike there, each critic has a bottleneck of its own, and layers do not start orthogonal.
paper:
  all:
    total_steps: 1_550_000
    noise_sigma: linear(1, 0.1, 500_000)
    hidden_sizes: [1024, 1024]
    learning_rate: 1e-4
    batch_size: 256
    buffer_size: 1_000_000
    learning_starts: 2_000
    steps_per_update: 2
    tau: 0.01
    shared_encoder: false
    random_shift: 0
    eval_episodes: 10
  picture:
    shared_encoder: true
    random_shift: 4
    pad_pictures: false  # as published, it never sees the last row and column
  mujoco: *control_suite
  BallInCupCatch-v1: &easy
    total_steps: 550_000
    noise_sigma: linear(1, 0.1, 100_000)
  CartpoleBalance-v1: *easy
  CartpoleBalanceSparse-v1: *easy
  CartpoleSwingup-v1: *easy
  FingerSpin-v1: *easy
  HopperStand-v1: *easy
  PendulumSwingup-v1: *easy
  WalkerStand-v1: &easy_walker
    total_steps: 550_000
    noise_sigma: linear(1, 0.1, 100_000)
    n_step: 1
    batch_size: 512
  WalkerWalk-v1: *easy_walker
  WalkerRun-v1:
    n_step: 1
    batch_size: 512
  QuadrupedRun-v1:
    buffer_size: 100_000
  HumanoidRun-v1: &hard
    total_steps: 15_050_000
    noise_sigma: linear(1, 0.1, 2_000_000)
    learning_rate: 8e-5
    bottleneck: 100
  HumanoidStand-v1: *hard
  HumanoidWalk-v1: *hard
