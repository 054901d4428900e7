default:
  like: td3
  all: &single
    twin_critics: false
    policy_delay: 1
    target_noise: 0
  vector:
    learning_rate: 1e-3
  vector_accelerator:
    learning_rate: 3e-4

# Lillicrap et al. (2016), with its settings for low-dimensional observations, but without batch
# normalisation. The paper has no random steps; here they fill the first batch.
paper:
  all:
    <<: *single
    total_steps: 2_500_000
    hidden_sizes: [400, 300]
    action_layer: 1
    learning_rate: 1e-4
    critic_learning_rate: 1e-3
    critic_weight_decay: 1e-2
    batch_size: 64
    buffer_size: 1_000_000
    learning_starts: 64
    tau: 0.001
    noise: ornstein-uhlenbeck
    noise_sigma: 0.2
