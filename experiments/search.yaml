# A search for DQN's settings on Acrobot, whose winner is then trained on five fresh seeds.
agent: dqn
env: Acrobot-v1
sweep:
  search:
    trials: 64
    settings:
      learning_rate: {low: 1e-5, high: 1e-2, log: true}
      n_step: [1, 3, 5]
