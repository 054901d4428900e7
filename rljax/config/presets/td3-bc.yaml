default:
  all:
    total_steps: 100_000
    normalize_observations: floats
    normalize_rewards: true
    hidden_sizes: [128, 128]
    critic_layer_norm: true
    anneal_learning_rate: true
    batch_size: 256
    tau: 0.02

# Fujimoto and Gu (2021). They add 0.001 to each standard deviation of the observations, and here
# nothing is added, but a standardised number is clipped at 10.
paper:
  all:
    total_steps: 1_000_000
    learning_rate: 3e-4
    batch_size: 256
    normalize_observations: true
    eval_episodes: 10
