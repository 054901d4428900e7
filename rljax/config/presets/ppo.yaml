default:
  all:
    optimizer_epsilon: 1e-5
    max_grad_norm: 0.5
    anneal_learning_rate: true
  other:
    total_steps: 1_000_000
    num_envs: 16
    normalize_observations: floats
    normalize_rewards: true
    hidden_sizes: [64, 64]
    activation: tanh
    learning_rate: 2e-3
    rollout_steps: 64
    num_epochs: 4
    num_minibatches: 4
  short_vector:
    total_steps: 500_000
  vector:
    gamma: 0.995
  vector_continuous:
    gamma: 0.99
    learning_rate: 5e-4
    rollout_steps: 128
    num_epochs: 10
    num_minibatches: 16
    entropy_weight: 0
  # For MuJoCo alone: with these settings BipedalWalker does not learn to walk.
  mujoco_vector:
    total_steps: 3_000_000
    num_envs: 32
    hidden_sizes: [128, 64]
    activation: relu
    initial_sigma: 0.35
    gamma: 0.99
    gae_lambda: 0.9
    learning_rate: 5e-4
    rollout_steps: 64
    num_epochs: 5
    num_minibatches: 8
    entropy_weight: 0
  # More envs keep many cores busy, and the updates of one rollout run during the next.
  mujoco_vector_accelerator:
    total_steps: 30_000_000
    num_envs: 256
    hidden_sizes: [256, 128]
    overlap: true
  categories:
    num_envs: 64
    hidden_sizes: [64]
    learning_rate: 5e-3
    entropy_weight: 0.05
  grid:
    hidden_sizes: [128]
    activation: relu
    shared_torso: true
    learning_rate: 1e-3
  picture:
    num_envs: 32
    encoder: small
    hidden_sizes: [256]
    activation: relu
    shared_torso: true
    learning_rate: 1e-3
    num_epochs: 3
    num_minibatches: 8
  atari:
    total_steps: 10_000_000
    shared_torso: true
    num_epochs: 4
  atari_cpu:
    num_envs: 16
    encoder: motion
    hidden_sizes: [256]
    learning_rate: 5e-4
    rollout_steps: 64
    num_minibatches: 8
    gae_lambda: 0.9
  atari_accelerator:
    num_envs: 64
    hidden_sizes: [512]
    learning_rate: 2.5e-4
    rollout_steps: 32
    num_minibatches: 4
    clip: 0.1

# Schulman et al. (2017). What its tables leave out is from ppo2 in OpenAI's baselines, as are
# Atari's network and MuJoCo's falling learning rate. Other envs have MuJoCo's table.
# Unlike there, clip does not fall with the learning rate on Atari, advantages are normalised over
# the rollout, and rewards are scaled by a root mean square that moves once per rollout.
paper:
  all:
    optimizer_epsilon: 1e-5
    max_grad_norm: 0.5
    anneal_learning_rate: true
    clip_value: true
    normalize_observations: false
  other:
    total_steps: 1_000_000
    hidden_sizes: [64, 64]
    activation: tanh
    learning_rate: 3e-4
    rollout_steps: 2_048
    num_epochs: 10
    entropy_weight: 0
  mujoco:
    normalize_observations: true
    normalize_rewards: true
  atari:
    total_steps: 10_000_000
    num_envs: 8
    hidden_sizes: [512]
    shared_torso: true
    precision: float32
    learning_rate: 2.5e-4
    rollout_steps: 128
    num_epochs: 3
    num_minibatches: 4
    clip: 0.1
    value_weight: 2  # the paper's 1 weighs the whole squared error, and ours half of it
