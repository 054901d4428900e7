"""Pure, jitted functions over any leading batch shape, with one value per sample.

Names carry time: a transition goes from `tm1` to `t`. `discount_t` is 0 where the episode
terminated and gamma elsewhere, also where it was only truncated; it may be a scalar. `legal_t`,
`[*batch, actions]`, marks the actions that may be chosen. Arithmetic is in at least float32.
"""

from rljax.losses.actions import select
from rljax.losses.actor_critic import (
    clipped_double_q_target,
    dpg_loss,
    sac_actor_loss,
    sac_critic_loss,
    sac_temperature_loss,
)
from rljax.losses.categorical import (
    categorical_double_q_learning,
    categorical_l2_project,
    categorical_mean,
    categorical_q_learning,
    hl_gauss_loss,
)
from rljax.losses.distributions import (
    gaussian_entropy,
    gaussian_log_prob,
    softmax_entropy,
    softmax_log_prob,
    tanh_gaussian_log_prob,
)
from rljax.losses.off_policy import VTraceOutput, retrace, vtrace, vtrace_td_error_and_advantage
from rljax.losses.policy_agents import (
    a2c,
    categorical_critic,
    ddpg_actor,
    ddpg_critic,
    ensemble_critic,
    ppo,
    reinforce,
    sac_actor,
    sac_critic,
    sac_temperature,
    td3_critic,
)
from rljax.losses.policy_gradients import (
    clipped_surrogate_pg_loss,
    clipped_value_loss,
    entropy_loss,
    policy_gradient_loss,
)
from rljax.losses.quantile import (
    implicit_quantile_q_learning,
    quantile_q_learning,
    quantile_regression_loss,
)
from rljax.losses.regression import huber_loss, l2_loss, masked_mean
from rljax.losses.returns import (
    discounted_returns,
    lambda_returns,
    n_step_bootstrapped_returns,
    q_lambda,
    truncated_generalized_advantage_estimation,
)
from rljax.losses.transforms import signed_hyperbolic, signed_parabolic
from rljax.losses.value import (
    double_q_learning,
    expected_sarsa,
    munchausen_q_learning,
    q_learning,
    sarsa,
    td_learning,
)
from rljax.losses.value_agents import (
    c51,
    dqn,
    error_loss,
    hl_gauss_dqn,
    iqn,
    munchausen_dqn,
    munchausen_iqn,
    pqn,
    qrdqn,
)

__all__ = [
    "VTraceOutput",
    "a2c",
    "c51",
    "categorical_critic",
    "categorical_double_q_learning",
    "categorical_l2_project",
    "categorical_mean",
    "categorical_q_learning",
    "clipped_double_q_target",
    "clipped_surrogate_pg_loss",
    "clipped_value_loss",
    "ddpg_actor",
    "ddpg_critic",
    "discounted_returns",
    "double_q_learning",
    "dpg_loss",
    "dqn",
    "ensemble_critic",
    "entropy_loss",
    "error_loss",
    "expected_sarsa",
    "gaussian_entropy",
    "gaussian_log_prob",
    "hl_gauss_dqn",
    "hl_gauss_loss",
    "huber_loss",
    "implicit_quantile_q_learning",
    "iqn",
    "l2_loss",
    "lambda_returns",
    "masked_mean",
    "munchausen_dqn",
    "munchausen_iqn",
    "munchausen_q_learning",
    "n_step_bootstrapped_returns",
    "policy_gradient_loss",
    "ppo",
    "pqn",
    "q_lambda",
    "q_learning",
    "qrdqn",
    "quantile_q_learning",
    "quantile_regression_loss",
    "reinforce",
    "retrace",
    "sac_actor",
    "sac_actor_loss",
    "sac_critic",
    "sac_critic_loss",
    "sac_temperature",
    "sac_temperature_loss",
    "sarsa",
    "select",
    "signed_hyperbolic",
    "signed_parabolic",
    "softmax_entropy",
    "softmax_log_prob",
    "tanh_gaussian_log_prob",
    "td3_critic",
    "td_learning",
    "truncated_generalized_advantage_estimation",
    "vtrace",
    "vtrace_td_error_and_advantage",
]
