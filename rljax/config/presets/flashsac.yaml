# Its temperature of 0.01 goes with returns of up to 5, and ours reach 10.
default:
  like: sac
  all: &flash
    temperature: 0.02
    target_sigma: 0.15
    noise_hold: 16
    policy_delay: 2
    n_step: 1
  all_cpu:
    hidden_sizes: [32]
    critic_hidden_sizes: [64]
    residual_expansion: 2
    num_atoms: 51
  all_accelerator: &networks
    hidden_sizes: [128, 128]
    critic_hidden_sizes: [256, 256]
  vector_cpu:
    learning_rate: 1e-3
    learning_starts: 10_000

# Kim et al. (2026), with the authors' settings for simulators on a CPU. Unlike there:
# - the unit of reward always comes from the largest return, and the atoms reach a fifth past that;
# - the actor steps after the critics on the same batch, not before;
# - weights start as normalised Gaussians, not orthogonal, and each env holds its noise apart.
paper:
  all:
    <<: [*flash, *networks]
    eval_greedy: true
    eval_episodes: 50
    total_steps: 1_000_000
    normalize_rewards: true
    learning_rate: cosine(3e-4, 1.5e-4)
    batch_size: 512
    buffer_size: 1_000_000
    learning_starts: 10_000
    tau: 0.01
