"""The keywords of `rljax.train`, for editors to complete. A test keeps them equal to the options.

A count is a float here, because it may be written as 1e6.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from rljax.learning.options.schedules import Schedule


class RunSettings(TypedDict, total=False):
    env_options: dict[str, Any]
    backend: Literal["auto", "envpool", "envpool-callback", "gymnasium", "gymnasium-async", "jax"]
    num_workers: float | None
    atari_protocol: Literal["classic", "sticky", "atari-100k"] | None
    max_episode_steps: float | None
    actions: Sequence[float | str] | None
    action_mask: bool
    stateful_wrappers: bool
    action_repeat: float
    frame_stack: float
    reward_scale: float
    reward_clip: float | None
    crop_rows: str | None
    crop_columns: str | None
    grey: bool
    observation_noise: float
    observation_noise_mode: Literal["additive", "multiplicative"]
    observation_function: Any
    log_info: Sequence[str]
    config_format: float | None
    name: str | None
    preset: str
    sized_for: Literal["cpu", "accelerator"] | None
    total_steps: float
    seed: float
    num_seeds: float
    num_envs: float
    eval_episodes: float
    eval_greedy: bool
    eval_every: float | None
    eval_max_steps: float
    log_every: float | None
    diagnostics: bool
    stop_at_return: float | None
    checkpoint_every: float | None
    warm_start: Any
    warm_start_from: Literal["last", "best"]
    dataset: Any
    tensorboard: bool
    wandb: str | None


class Settings(RunSettings, total=False):
    """With the options of every built-in agent."""

    gamma: float | Schedule
    learning_rate: float | Schedule
    anneal_learning_rate: bool
    optimizer: Any
    optimizer_epsilon: float
    rmsprop_decay: float
    rmsprop_centered: bool
    max_grad_norm: float | None
    hidden_sizes: Sequence[float]
    layer_norm: bool
    activation: Literal["relu", "tanh", "gelu"]
    encoder: Literal["nature", "impala", "small", "hadamax", "motion", "drq"]
    encoder_width: float
    spectral_norm: bool
    pool_size: float | None
    pad_pictures: bool
    precision: Literal["auto", "float32", "bfloat16"]
    normalize_observations: bool | Literal["floats"] | None
    normalize_rewards: bool
    network: Any
    network_options: dict[str, Any]
    loss: Any
    terms: Sequence[Any]
    intrinsic_strength: float | Schedule
    transforms: Sequence[Any]
    reset_every: float | None
    reset_layers: dict[str, float]
    batch_size: float | None
    buffer_size: float
    learning_starts: float
    n_step: float | Schedule
    steps_per_update: float
    random_shift: float
    hindsight: bool
    hindsight_share: float | Schedule
    exploration: Literal["epsilon-greedy", "softmax"]
    epsilon_start: float | Schedule
    epsilon_end: float | Schedule
    epsilon_steps: float
    epsilon_hold: float
    temperature: float | Schedule
    double: bool
    dueling: bool
    separate_streams: bool
    target_update_period: float
    tau: float | Schedule
    updates_per_round: float
    prioritized: bool
    priority_alpha: float | Schedule
    priority_beta: float | Schedule
    noisy: bool
    noisy_sigma: float
    noisy_only: bool
    huber_delta: float | Schedule | None
    munchausen: bool
    munchausen_alpha: float | Schedule
    munchausen_temperature: float | Schedule
    munchausen_online: bool
    hl_gauss: bool
    hl_gauss_sigma: float | Schedule
    num_atoms: float
    v_min: float
    v_max: float
    num_quantiles: float
    policy_quantiles: float
    rollout_steps: float
    num_epochs: float
    num_minibatches: float
    overlap: bool
    q_lambda: float | Schedule
    initial_value: float
    critic_learning_rate: float | Schedule | None
    critic_hidden_sizes: Sequence[float] | None
    critic_layer_norm: bool
    critic_weight_decay: float
    action_layer: float
    critic_network: Any
    critic_network_options: dict[str, Any]
    shared_encoder: bool
    bottleneck: float | None
    residual: bool
    residual_expansion: float
    unit_norm: bool
    categorical: bool
    noise_hold: float
    num_critics: float
    target_critics: float | None
    twin_critics: bool
    policy_delay: float
    target_noise: float
    target_noise_clip: float
    noise: Literal["gaussian", "ornstein-uhlenbeck"]
    noise_sigma: float | Schedule
    noise_theta: float
    noise_clip: float
    q_weight: float | Schedule
    learn_temperature: bool
    target_entropy: float | None
    target_sigma: float | None
    smooth_log_std: bool
    gae_lambda: float | Schedule
    time_horizon: float | None
    clip: float | Schedule | None
    clip_value: bool
    target_kl: float | Schedule | None
    entropy_weight: float | Schedule
    value_weight: float | Schedule
    normalize_advantages: bool
    shared_torso: bool
    initial_sigma: float
    recurrent: Literal["gru", "lstm"] | None
    memory_size: float
    sequence_length: float
    burn_in: float
    curiosity: bool
    curiosity_strength: float | Schedule
    curiosity_size: float
