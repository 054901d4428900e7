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
