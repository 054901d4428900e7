# One of the learning curves in docs/benchmarks.md: plain TD3, with the settings that SBX gets there.
agent: td3
env: HalfCheetah-v4
preset: paper
total_steps: 300_000
num_envs: 4
hidden_sizes: [256, 256]
learning_rate: 3e-4
batch_size: 256
learning_starts: 10_000
