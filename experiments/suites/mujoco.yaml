# Five MuJoCo tasks, for the million steps of the TD3 and PPO papers, with the default presets.
name: mujoco
total_steps: 1_000_000
num_seeds: 5
sweep:
  grid:
    agent: [td3, sac, ppo]
    env: [HalfCheetah-v4, Hopper-v4, Walker2d-v4, Ant-v4, Humanoid-v4]
