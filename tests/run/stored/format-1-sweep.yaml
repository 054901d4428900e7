name: old
agent: a2c
preset: paper
env: tests.run.stored_parts:Board
env_options: {slippery: 'no'}
loss: tests.run.stored_parts:halved
hidden_sizes: [2]
shared_torso: true
num_envs: 2
total_steps: 24
log_every: 12
eval_episodes: 4
tensorboard: false
