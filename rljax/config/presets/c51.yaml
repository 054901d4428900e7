default:
  like: dqn
  # For rewards as they come. With normalize_rewards, the range follows their unit.
  other:
    v_min: -200
    v_max: 200
  categories:
    num_atoms: 101

# Bellemare et al. (2017), as DQN Zoo runs it. Outside Atari the range of returns is ours.
paper:
  like: dqn
  all:
    optimizer: adam
    optimizer_epsilon: 3.125e-4  # 0.01 / 32
    max_grad_norm: 10
    epsilon_end: 0.01
  other:
    v_min: -100
    v_max: 100
