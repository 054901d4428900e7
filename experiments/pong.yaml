# DQN on Pong with the default preset. docs/benchmarks.md has its learning curve.
agent: dqn
env: Pong-v5
log_every: 5_000
