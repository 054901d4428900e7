default:
  like: a2c
  all:
    gae_lambda: 1
    num_envs: 4
    rollout_steps: 512
  other:
    total_steps: 1_000_000
    learning_rate: 1e-2
  grid:
    learning_rate: 3e-3
  picture:
    learning_rate: 7e-4

# Williams (1992), with a learned baseline. It has no settings for networks like these, so the
# figures are ours or A2C's.
paper:
  like: a2c
  all:
    num_envs: 1
    rollout_steps: 1_000
    entropy_weight: 0
  other:
    shared_torso: false
