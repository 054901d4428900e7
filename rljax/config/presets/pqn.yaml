default:
  all:
    max_grad_norm: 10
  other:
    total_steps: 1_000_000
    num_envs: 32
    hidden_sizes: [128, 128]
    learning_rate: 1e-3
    anneal_learning_rate: true
    rollout_steps: 32
    num_epochs: 2
    num_minibatches: 8
    q_lambda: 0.9
    epsilon_steps: 100_000
    huber_delta: 1
    dueling: true
    normalize_observations: floats
    normalize_rewards: true
    epsilon_hold: 100
  short_vector:
    total_steps: 500_000
  grid:
    hidden_sizes: [128]
  picture:
    encoder: small
    hidden_sizes: [256]
    learning_rate: 5e-4
  categories:
    epsilon_hold: 1
    hidden_sizes: [64]
    learning_rate: 3e-3
    q_lambda: 0
    epsilon_end: 0.3
  atari:
    total_steps: 10_000_000
    optimizer_epsilon: 1e-5
    huber_delta: 1
    dueling: true
    overlap: true
  atari_cpu:
    num_envs: 32
    encoder: motion
    hidden_sizes: [256]
    learning_rate: 5e-4
    num_minibatches: 16
    q_lambda: 0.85
    epsilon_end: 0.01
    epsilon_steps: 50_000
  atari_accelerator:
    num_envs: 128
    hidden_sizes: [512]
    learning_rate: 2.5e-4
    epsilon_end: 0.001
    epsilon_steps: 250_000
  Pong-v5:
    total_steps: 1_500_000

# Gallici et al. (2025), with the settings of the authors' purejaxql: on Atari its own, and
# elsewhere those for CartPole. It keeps envpool's FIRE at reset.
paper:
  all:
    optimizer: radam
    max_grad_norm: 10
  other:
    total_steps: 500_000
    num_envs: 32
    learning_rate: 1e-4
    anneal_learning_rate: true
    rollout_steps: 64
    num_epochs: 4
    num_minibatches: 16
    q_lambda: 0.95
    epsilon_end: 0.2
    epsilon_steps: 100_000
    reward_scale: 0.1
  atari:
    total_steps: 50_000_000
    num_envs: 128
    hidden_sizes: [512]
    precision: float32
    learning_rate: 2.5e-4
    epsilon_end: 0.001
    epsilon_steps: 5_000_000
