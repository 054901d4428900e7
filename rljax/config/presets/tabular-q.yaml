default:
  all:
    total_steps: 2_000_000
    num_envs: 64
    learning_rate: 0.2
    anneal_learning_rate: true
    epsilon_end: 0.3
    epsilon_steps: 500_000

# Watkins (1989), with the textbook's constant rates (Sutton and Barto, 2018). The budget and the
# discount are ours.
paper:
  all:
    total_steps: 1_000_000
    learning_rate: 0.1
    epsilon_start: 0.1
    epsilon_end: 0.1
