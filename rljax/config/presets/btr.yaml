default:
  like: dqn
  all:
    priority_alpha: 0.2
    priority_beta: linear(0, 0)
  other:
    noisy_sigma: 0.1
    epsilon_end: 0.01
    batch_size: 64
    num_quantiles: 4
    policy_quantiles: 4
  grid:
    hidden_sizes: [128]
  picture: &small_encoder
    num_quantiles: 4
    policy_quantiles: 4
    noisy_sigma: 0.1
    hidden_sizes: [128]
    encoder_width: 1
    pool_size: null
  atari_cpu: *small_encoder
  # The paper's, but it explores and learns from the start, and its replay leaves 12 GB some room.
  atari_accelerator:
    gamma: 0.997
    layer_norm: false
    learning_rate: 1e-4
    optimizer_epsilon: 1.953125e-5
    steps_per_update: 64
    updates_per_round: 1
    n_step: 3
    target_update_period: 500
    tau: 1
    buffer_size: 700_000
    learning_starts: 20_000
    epsilon_steps: 250_000

# Clark, Towers, Evers and Hare (2025), with the settings of the authors' code. Unlike there:
# - epsilon falls to 0.01 and stays, where theirs nears it and is turned off halfway through;
# - each env has noise of its own, and acts on evenly spaced fractions;
# - evaluation is greedy, and hidden layers use bfloat16 where that is faster.
paper:
  all:
    gamma: 0.997
    learning_rate: 1e-4
    optimizer_epsilon: 1.953125e-5  # 0.005 / 256
    max_grad_norm: 10
    batch_size: 256
    target_update_period: 500
    priority_alpha: 0.2
    priority_beta: linear(0, 0)  # no importance weights
    epsilon_steps: 1  # so that epsilon_end is epsilon throughout
  # The paper has only pictures. This keeps its algorithm and scales the schedule down.
  other:
    total_steps: 500_000
    num_envs: 8
    steps_per_update: 8
    epsilon_end: exponential(1, 0.01, 100_000)
  atari:
    atari_protocol: sticky
    total_steps: 50_000_000
    num_envs: 64
    steps_per_update: 64
    hidden_sizes: [512]
    buffer_size: 1_048_576
    learning_starts: 200_000
    epsilon_end: exponential(1, 0.01, 9_210_000)  # a time constant of 2,000,000 steps
    eval_episodes: 100
