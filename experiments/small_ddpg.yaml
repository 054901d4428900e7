# A small DDPG with Ornstein-Uhlenbeck noise, in which the action joins the critic late.
agent: ddpg
env: Pendulum-v1
total_steps: 100_000
num_envs: 1
hidden_sizes: [32, 32]
critic_hidden_sizes: [32, 32, 32]
action_layer: 2
noise: ornstein-uhlenbeck
noise_theta: 0.15
noise_sigma: 0.3
tau: 0.001
batch_size: 32
learning_rate: 1e-4
critic_learning_rate: 1e-3
anneal_learning_rate: false
gamma: 0.99
n_step: 1
