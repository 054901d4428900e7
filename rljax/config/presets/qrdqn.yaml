default:
  like: dqn
  other:
    num_quantiles: 16

# Dabney, Rowland, Bellemare and Munos (2018), as DQN Zoo runs it, but with the paper's 200
# quantiles in place of its 201.
paper:
  like: c51
  all:
    learning_rate: 5e-5
