default:
  like: dqn
  all:
    num_quantiles: 8
    policy_quantiles: 8
  vector:
    batch_size: 64

# Dabney, Ostrovski, Silver and Munos (2018).
paper:
  like: qrdqn
