# The classic control envs with discrete actions. Each agent has its preset's budget.
name: classic-control
num_seeds: 5
sweep:
  grid:
    agent: [dqn, pqn, ppo]
    env: [CartPole-v1, Acrobot-v1, MountainCar-v0]
