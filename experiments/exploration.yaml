# How much should DQN explore? The four rates are traced, so on each env they share one program.
name: exploration
agent: dqn
num_seeds: 5
total_steps: 40_000
sweep:
  grid:
    env: [CartPole-v1, Acrobot-v1]
    epsilon_end: [0.01, 0.05, 0.2, 0.5]
