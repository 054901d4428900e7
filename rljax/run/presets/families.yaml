# How a family of envs is played, whatever the agent and preset.
atari:
  frame_stack: 4
  eval_episodes: 10
  env_options:
    frame_skip: 4
    noop_max: 30
    repeat_action_probability: 0.0
    episodic_life: true
    reward_clip: true
toy_text:
  eval_episodes: 100
  eval_max_steps: 1_000  # some have no time limit, and a greedy policy can walk in circles
