# How a family of envs is played, whatever the agent and preset.
atari:
  frame_stack: 4
  eval_episodes: 10
  action_repeat: 4
  grey: true
  reward_clip: 1
vizdoom:
  frame_stack: 4
toy_text:
  eval_episodes: 100
  eval_max_steps: 1_000  # some have no time limit, and a greedy policy can walk in circles
protocols:
  atari-100k:
    total_steps: 100_000
    eval_episodes: 100
