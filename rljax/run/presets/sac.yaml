default:
  like: td3
  all:
    n_step: 1  # a longer sum would leave out the entropy of the steps within it
  box2d:
    learning_rate: 2e-3
    tau: 0.02

# Haarnoja et al. (2018), Soft Actor-Critic Algorithms and Applications.
paper:
  all:
    total_steps: 1_000_000
    learning_rate: 3e-4
    batch_size: 256
    buffer_size: 1_000_000
    learning_starts: 10_000
