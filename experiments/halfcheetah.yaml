# One of the learning curves in docs/benchmarks.md.
agent: td3
env: HalfCheetah-v4
total_steps: 300_000
