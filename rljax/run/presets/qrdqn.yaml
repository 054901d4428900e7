default:
  like: dqn
  vector:
    num_quantiles: 16

# Dabney, Rowland, Bellemare and Munos (2018).
paper:
  like: c51
  all:
    learning_rate: 5e-5
