"""Losses of actors that climb a critic, and of those critics. Values are `[*batch]`."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses.jitting import compiled
from rljax.losses.regression import l2_loss
from rljax.shapes import check_shapes, check_shapes_or_scalars


@compiled
def dpg_loss(a_t: Array, dqda_t: Array, dqda_clipping: ArrayLike | None = None) -> Array:
    """Deterministic policy gradient (Silver et al., 2014). Only `a_t` gets a gradient: `-dqda_t`.

    The result, `[*batch]`, is half the squared norm of `dqda_t`.

    Args:
        a_t: The actor's action, `[*batch, action_size]`.
        dqda_t: The critic's gradient with respect to that action, `[*batch, action_size]`.
        dqda_clipping: A scalar to which that norm is first limited. None sets no limit.
    """
    check_shapes(a_t.shape, dqda_t=dqda_t)
    check_shapes((), dqda_clipping=dqda_clipping)
    if dqda_clipping is not None:
        norm = jnp.linalg.norm(dqda_t, axis=-1, keepdims=True)
        dqda_t = jnp.where(norm > dqda_clipping, dqda_t * dqda_clipping / norm, dqda_t)
    # Subtracting first keeps a small dqda_t from being rounded away against the action.
    return l2_loss(lax.stop_gradient(dqda_t) + (lax.stop_gradient(a_t) - a_t)).sum(-1)


@compiled
def clipped_double_q_target(r_t: Array, discount_t: ArrayLike, q1_t: Array, q2_t: Array) -> Array:
    """The target that trusts the lower of two critics (Fujimoto et al., 2018). Has no gradient.

    Args:
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q1_t: The first critic's value of the next state and action, `[*batch]`.
        q2_t: The second critic's, `[*batch]`.
    """
    check_shapes(q1_t.shape, r_t=r_t, q2_t=q2_t)
    check_shapes_or_scalars(q1_t.shape, discount_t=discount_t)
    return lax.stop_gradient(r_t + discount_t * jnp.minimum(q1_t, q2_t))


@compiled
def sac_critic_loss(
    q_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q1_t: Array,
    q2_t: Array,
    log_pi_t: Array,
    temperature: ArrayLike,
) -> Array:
    """One critic's `l2_loss` to the soft target (Haarnoja et al., 2018).

    The entropy bonus is discounted with the bootstrap. Only `q_tm1` gets a gradient.

    Args:
        q_tm1: This critic's value of the action taken, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q1_t: The first critic's value of the next state and action, `[*batch]`.
        q2_t: The second critic's, `[*batch]`.
        log_pi_t: The log-probability of that next action, `[*batch]`.
        temperature: The weight of the entropy, a scalar.
    """
    check_shapes(q_tm1.shape, q1_t=q1_t, q2_t=q2_t, log_pi_t=log_pi_t)
    check_shapes((), temperature=temperature)
    cost = temperature * log_pi_t
    return l2_loss(q_tm1, clipped_double_q_target(r_t, discount_t, q1_t - cost, q2_t - cost))


@compiled
def sac_actor_loss(q1_t: Array, q2_t: Array, log_pi_t: Array, temperature: ArrayLike) -> Array:
    """`temperature * log_pi_t - min(q1_t, q2_t)`, for an action that the actor has just drawn.

    No gradient reaches `temperature`. It flows through the values, so take it for the actor alone.

    Args:
        q1_t: The first critic's value of the action, `[*batch]`.
        q2_t: The second critic's, `[*batch]`.
        log_pi_t: The action's log-probability, `[*batch]`.
        temperature: The weight of the entropy, a scalar.
    """
    check_shapes(q1_t.shape, q2_t=q2_t, log_pi_t=log_pi_t)
    check_shapes((), temperature=temperature)
    return lax.stop_gradient(temperature) * log_pi_t - jnp.minimum(q1_t, q2_t)


@compiled
def sac_temperature_loss(
    log_temperature: Array, log_pi_t: Array, target_entropy: ArrayLike
) -> Array:
    """The temperature times the excess of entropy. Only `log_temperature` gets a gradient.

    Args:
        log_temperature: The logarithm of the entropy's weight, a scalar.
        log_pi_t: The log-probability of an action that the actor has drawn, `[*batch]`.
        target_entropy: The entropy that the policy should keep, a scalar.
    """
    check_shapes((), log_temperature=log_temperature, target_entropy=target_entropy)
    return jnp.exp(log_temperature) * lax.stop_gradient(-log_pi_t - target_entropy)
