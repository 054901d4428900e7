default:
  like: ppo
  all:
    <<: &one-step
      clip: null
      num_epochs: 1
      num_minibatches: 1
    gae_lambda: 0.95
    normalize_advantages: true
    overlap: false  # one update cannot be spread
  other:
    rollout_steps: 8
    learning_rate: 3e-3
  vector_continuous:
    learning_rate: 1e-3
  grid:
    learning_rate: 1e-3
  picture:
    learning_rate: 7e-4
  atari:
    rollout_steps: 5
    learning_rate: 7e-4

# The synchronous form of Mnih et al. (2016), with the settings of OpenAI's baselines.
# Unlike there, RMSProp's mean of squares starts at 0, not 1. Outside Atari the budget is PPO's.
# Normalisation differs as in PPO's preset.
paper:
  like: ppo
  all:
    <<: *one-step
    num_envs: 16
    rollout_steps: 5
    gae_lambda: 1
    normalize_advantages: false
    entropy_weight: 0.01
    value_weight: 1  # its 0.5 weighs the whole squared error, and ours half of it
    shared_torso: true
    optimizer: rmsprop
    rmsprop_decay: 0.99
    rmsprop_centered: false
    learning_rate: 7e-4
