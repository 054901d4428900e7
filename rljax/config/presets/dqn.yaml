default:
  all:
    double: true
    dueling: true
    layer_norm: true
    max_grad_norm: 10
  other:
    total_steps: 300_000
    num_envs: 8
    normalize_observations: floats
    normalize_rewards: true
    hidden_sizes: [128, 128]
    learning_rate: 1e-3
    anneal_learning_rate: true
    batch_size: 128
    steps_per_update: 8
    n_step: 5
    target_update_period: 1
    tau: 0.02
    epsilon_hold: 100
  short_vector:
    total_steps: 100_000
    epsilon_steps: 40_000
  # One random episode in some dozens finds the goal, so the general budget misses it on some seeds.
  MountainCar-v0:
    total_steps: 200_000
    epsilon_end: 0.1
    epsilon_steps: 150_000
  # Random actions are often costly here, and sums of several rewards would count them.
  categories:
    total_steps: 400_000
    num_envs: 32
    hidden_sizes: [64]
    learning_rate: 3e-3
    steps_per_update: 16
    n_step: 1
    epsilon_end: 0.3
    epsilon_steps: 100_000
    epsilon_hold: 1
  grid:
    epsilon_hold: 1
  picture:
    total_steps: 1_000_000
    num_envs: 16
    encoder: small
    hidden_sizes: [256]
    learning_rate: 5e-4
    batch_size: 64
    steps_per_update: 16
    epsilon_steps: 40_000
  atari:
    total_steps: 10_000_000
    learning_rate: 5e-4
    optimizer_epsilon: 1e-5
    learning_starts: 4_000
    steps_per_update: 16
    target_update_period: 1
    epsilon_end: 0.01
  atari_cpu:
    num_envs: 16
    encoder: motion
    hidden_sizes: [256]
    buffer_size: 200_000
    batch_size: 64
    n_step: 8
    tau: 0.02
    prioritized: true
    priority_alpha: 0.5
    epsilon_steps: 30_000
  atari_accelerator:
    num_envs: 64
    hidden_sizes: [512]
    buffer_size: 1_000_000
    batch_size: 256
    updates_per_round: 16
    n_step: 5
    tau: 0.005
    epsilon_steps: 40_000
  Pong-v5:
    total_steps: 600_000

# Mnih et al. (2015), as DeepMind's DQN Zoo runs it. Here and in the presets like this one:
# - epsilon falls from the first step, not from learning_starts;
# - a lost life ends the episode and refills the stack, where DQN Zoo only zeroes the discount;
# - evaluation is greedy, over the paper's 30 games but with DQN Zoo's limit of 108,000 frames,
#   and presses FIRE at the start of each life.
paper:
  all:
    num_envs: 1
    batch_size: 32
    steps_per_update: 4
    epsilon_end: 0.1
    optimizer: rmsprop
    learning_rate: 2.5e-4
    # The paper's 0.01 goes with a loss that is summed over the batch. For a mean it is 0.01 / 32².
    optimizer_epsilon: 9.765625e-6
  # The paper has only Atari. This keeps its algorithm and scales the schedule down.
  other:
    total_steps: 500_000
    epsilon_steps: 50_000
    target_update_period: 250
  atari:
    total_steps: 50_000_000
    hidden_sizes: [512]
    precision: float32
    buffer_size: 1_000_000
    learning_starts: 50_000
    epsilon_steps: 1_000_000
    target_update_period: 2_500  # 10,000 env steps, as in DeepMind's DQN Zoo
    eval_episodes: 30
    env_options: {use_fire_reset: false}
