"""Multi-step errors, corrected for the policy that acted. Arrays are `[time, *batch]`.

Where `truncated_t`, and at the last step, the trace is cut and the bootstrap kept.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses import actions
from rljax.losses.jitting import compiled, held
from rljax.losses.returns import accumulate, backwards, cut, followed
from rljax.shapes import check_shapes, check_shapes_or_scalars


class VTraceOutput(NamedTuple):
    """What `vtrace_td_error_and_advantage` returns.

    Attributes:
        errors: The V-trace target minus `v_tm1`, `[time, *batch]`.
        pg_advantage: `q_estimate - v_tm1`, weighted by the clipped ratio, `[time, *batch]`.
        q_estimate: The value of the action taken, `[time, *batch]`.
    """

    errors: Array
    pg_advantage: Array
    q_estimate: Array


@compiled
def vtrace(
    v_tm1: Array,
    v_t: Array,
    r_t: Array,
    discount_t: ArrayLike,
    rho_tm1: Array,
    lambda_: ArrayLike = 1.0,
    clip_rho_threshold: ArrayLike = 1.0,
    stop_target_gradients: bool = True,
    sample_mask: Array | None = None,
    *,
    truncated_t: Array | None = None,
) -> Array:
    """The V-trace target minus `v_tm1` (Espeholt et al., 2018). Only `v_tm1` gets a gradient.

    Args:
        v_tm1: The value of the state that was left, `[time, *batch]`.
        v_t: The value of the next state, `[time, *batch]`.
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        rho_tm1: The action's probability, learned policy over acting policy, `[time, *batch]`.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        clip_rho_threshold: The most that `rho_tm1` may weigh a step's own error, a scalar.
        stop_target_gradients: Whether to keep gradients out of the target.
        sample_mask: The steps that count, `[time, *batch]`. The trace passes unchanged over others.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
    """
    steps = {"v_t": v_t, "r_t": r_t, "rho_tm1": rho_tm1}
    check_shapes(v_tm1.shape, **steps, sample_mask=sample_mask, truncated_t=truncated_t)
    check_shapes_or_scalars(v_tm1.shape, discount_t=discount_t, lambda_=lambda_)
    check_shapes((), clip_rho_threshold=clip_rho_threshold)
    own = jnp.minimum(rho_tm1, clip_rho_threshold) * (r_t + discount_t * v_t - v_tm1)
    carried = jnp.minimum(rho_tm1, 1) * discount_t * lambda_
    if sample_mask is not None:
        own, carried = jnp.where(sample_mask, own, 0), jnp.where(sample_mask, carried, 1)
    return held(v_tm1 + accumulate(own, cut(carried, truncated_t)), stop_target_gradients) - v_tm1


@compiled
def vtrace_td_error_and_advantage(
    v_tm1: Array,
    v_t: Array,
    r_t: Array,
    discount_t: ArrayLike,
    rho_tm1: Array,
    lambda_: ArrayLike = 1.0,
    clip_rho_threshold: ArrayLike = 1.0,
    clip_pg_rho_threshold: ArrayLike = 1.0,
    stop_target_gradients: bool = True,
    sample_mask: Array | None = None,
    *,
    truncated_t: Array | None = None,
) -> VTraceOutput:
    """`vtrace`, with each action's value and weighted advantage, through which gradients flow.

    Args:
        v_tm1: The value of the state that was left, `[time, *batch]`.
        v_t: The value of the next state, `[time, *batch]`.
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        rho_tm1: The action's probability, learned policy over acting policy, `[time, *batch]`.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        clip_rho_threshold: The most that `rho_tm1` may weigh a step's own error, a scalar.
        clip_pg_rho_threshold: The most that `rho_tm1` may weigh an advantage, a scalar.
        stop_target_gradients: Whether to keep gradients out of the target in `errors`.
        sample_mask: The steps that count, `[time, *batch]`. The trace passes unchanged over others.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
    """
    check_shapes((), clip_pg_rho_threshold=clip_pg_rho_threshold)
    settings = lambda_, clip_rho_threshold, stop_target_gradients, sample_mask
    errors = vtrace(v_tm1, v_t, r_t, discount_t, rho_tm1, *settings, truncated_t=truncated_t)
    mixed = jnp.roll(v_tm1, -1, 0) + lambda_ * jnp.roll(errors, -1, 0)
    q_estimate = r_t + discount_t * jnp.where(followed(1, r_t, truncated_t), mixed, v_t)
    advantage = jnp.minimum(rho_tm1, clip_pg_rho_threshold) * (q_estimate - v_tm1)
    return VTraceOutput(errors, advantage, q_estimate)


@compiled
def retrace(
    q_tm1: Array,
    q_t: Array,
    a_tm1: Array,
    a_t: Array,
    r_t: Array,
    discount_t: ArrayLike,
    pi_t: Array,
    mu_t: Array,
    lambda_: ArrayLike,
    eps: ArrayLike = 1e-8,
    stop_target_gradients: bool = True,
    *,
    truncated_t: Array | None = None,
    legal_t: Array | None = None,
) -> Array:
    """TD error of Retrace (Munos et al., 2016). Only `q_tm1` gets a gradient.

    With `legal_t`, the probabilities in `pi_t` are scaled to sum to 1 over the legal actions.

    Args:
        q_tm1: Q-values of the state that was left, `[time, *batch, actions]`.
        q_t: Q-values of the next state, `[time, *batch, actions]`.
        a_tm1: The action taken in the state that was left, as an integer, `[time, *batch]`.
        a_t: The action taken in the next state, as an integer, `[time, *batch]`.
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        pi_t: The learned policy's probabilities in the next state, `[time, *batch, actions]`.
        mu_t: The acting policy's probability of `a_t` alone, `[time, *batch]`.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        eps: Added to `mu_t` before dividing by it, `[time, *batch]` or a scalar.
        stop_target_gradients: Whether to keep gradients out of the target.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
        legal_t: The next state's legal actions, `[time, *batch, actions]`. None allows all.
    """
    shape = q_tm1.shape[:-1]
    check_shapes(shape, a_tm1=a_tm1, a_t=a_t, r_t=r_t, mu_t=mu_t, truncated_t=truncated_t)
    check_shapes(q_tm1.shape, q_t=q_t, pi_t=pi_t, legal_t=legal_t)
    check_shapes_or_scalars(shape, discount_t=discount_t, lambda_=lambda_, eps=eps)
    pi_t, q_t = actions.legal_probs(pi_t, legal_t), actions.only_legal(q_t, legal_t)

    def step(later: Array, reward: Array, discount: Array, v: Array, q: Array, c: Array) -> Array:
        return reward + discount * (v + jnp.where(c == 0, 0, c * (later - q)))

    ratio = jnp.minimum(actions.select(pi_t, a_t) / (mu_t + eps), 1)
    values = actions.expected_value(q_t, pi_t, None), actions.select(q_t, a_t)
    trace = followed(lambda_ * ratio, r_t, truncated_t)
    target = held(backwards(step, r_t[-1], r_t, discount_t, *values, trace), stop_target_gradients)
    return target - actions.select(q_tm1, a_tm1)
