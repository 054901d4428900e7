# The network, the exploration and the updates are those of Stable-Baselines3's DQN.
agent: dqn
env: Acrobot-v1
total_steps: 100_000
num_envs: 8
network: benchmarks.speed.search_network:LikePyTorchs
network_options: {sizes: [128, 128]}
dueling: false
double: false
normalize_observations: false
normalize_rewards: false
epsilon_hold: 1
batch_size: 128
buffer_size: 100_000
learning_starts: 1_000
steps_per_update: 8
n_step: 5
epsilon_steps: 40_000
eval_episodes: 20
sweep:
  search:
    trials: 64
    settings:
      learning_rate: {low: 1e-5, high: 1e-2, log: true}
      gamma: {low: 0.9, high: 0.999}
      tau: {low: 1e-3, high: 0.3, log: true}
      epsilon_end: {low: 0.0, high: 0.2}
