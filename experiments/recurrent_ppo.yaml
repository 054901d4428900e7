# PPO as a Unity ML-Agents trainer block would set it. The comments give the names there.
agent: ppo
env: CartPole-v1
total_steps: 5.0e5  # max_steps
log_every: 10_000  # summary_freq
num_envs: 16
rollout_steps: 128  # with num_envs, buffer_size 2,048
batch_size: 256
time_horizon: 64
num_epochs: 3  # num_epoch
gamma: 0.99
gae_lambda: 0.95  # lambd
clip: 0.2  # epsilon
entropy_weight: 5.0e-3  # beta
hidden_sizes: [128, 128]  # hidden_units and num_layers
normalize_observations: true  # normalize
recurrent: lstm  # network_settings.memory
memory_size: 64  # theirs is 128, as it counts the cell and the output
sequence_length: 16
curiosity: true  # reward_signals.curiosity
curiosity_strength: 0.01
curiosity_size: 128  # its network_settings.hidden_units
