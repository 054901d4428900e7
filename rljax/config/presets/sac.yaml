default:
  like: td3
  all:
    temperature: 0.01
    policy_delay: 2
    noise_hold: 1
  vector:
    temperature: 0.02
    target_sigma: 0.12
    learning_starts: 5_000
  vector_cpu:
    policy_delay: 3
  short_vector:
    n_step: 1  # a longer sum leaves out the entropy of the steps within it
    policy_delay: 1

# Haarnoja et al. (2018), Soft Actor-Critic Algorithms and Applications, with the budgets and random
# steps of the authors' softlearning. Envs that the paper lacks have Hopper's.
paper:
  all:
    eval_greedy: true  # the paper evaluates the mean action
    total_steps: 1_000_000
    learning_rate: 3e-4
    batch_size: 256
    buffer_size: 1_000_000
    learning_starts: 10_000
  Ant-v3: &longer
    total_steps: 3_000_000
  Ant-v4: *longer
  Ant-v5: *longer
  HalfCheetah-v3: *longer
  HalfCheetah-v4: *longer
  HalfCheetah-v5: *longer
  Walker2d-v3: *longer
  Walker2d-v4: *longer
  Walker2d-v5: *longer
  Humanoid-v3: &longest
    total_steps: 10_000_000
  Humanoid-v4: *longest
  Humanoid-v5: *longest
