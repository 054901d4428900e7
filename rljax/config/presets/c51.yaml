default:
  like: dqn
  vector:
    v_min: -200
    v_max: 200
  toy_text:
    num_atoms: 101
    v_min: -25
    v_max: 25

# Bellemare et al. (2017), as DQN Zoo runs it. Outside Atari the range of returns is ours.
paper:
  like: dqn
  all:
    optimizer: adam
    optimizer_epsilon: 3.125e-4  # 0.01 / 32
    max_grad_norm: 10
    epsilon_end: 0.01
  vector:
    v_min: -100
    v_max: 100
