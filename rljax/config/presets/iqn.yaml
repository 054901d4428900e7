default:
  like: dqn
  all:
    num_quantiles: 8
    policy_quantiles: 8
  other:
    batch_size: 64

# Dabney, Ostrovski, Silver and Munos (2018), as DQN Zoo runs it, but with the paper's 32 fractions
# for acting in place of its 64. Here those are evenly spaced, not drawn.
paper:
  like: qrdqn
  all:
    max_grad_norm: null
  atari:
    learning_starts: 20_000
