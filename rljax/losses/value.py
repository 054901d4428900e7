"""One-step temporal-difference errors. Q-values are `[*batch, actions]`, the rest `[*batch]`."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses.shapes import check_shapes, check_shapes_or_scalars


def select(q: Array, action: Array) -> Array:
    """Each sample's value of its action, or NaN where the action is out of range."""
    check_shapes(q.shape[:-1], action=action)
    # A masked sum has a dense gradient; that of a gather is a scatter, which is slower.
    chosen = action[..., None] == lax.broadcasted_iota(jnp.int32, q.shape, q.ndim - 1)
    in_range = (action >= 0) & (action < q.shape[-1])
    return jnp.where(in_range, jnp.where(chosen, q, 0).sum(-1), jnp.nan)


def td_learning(v_tm1: Array, r_t: Array, discount_t: ArrayLike, v_t: Array) -> Array:
    """TD error (Sutton, 1988). Only `v_tm1` gets a gradient."""
    check_shapes(v_tm1.shape, r_t=r_t, v_t=v_t)
    check_shapes_or_scalars(v_tm1.shape, discount_t=discount_t)
    return lax.stop_gradient(r_t + discount_t * v_t) - v_tm1


def q_learning(q_tm1: Array, a_tm1: Array, r_t: Array, discount_t: ArrayLike, q_t: Array) -> Array:
    """TD error of Q-learning (Watkins, 1989). Only `q_tm1` gets a gradient."""
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1)
    check_shapes(q_tm1.shape, q_t=q_t)
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, q_t.max(-1))


def double_q_learning(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t_value: Array,
    q_t_selector: Array,
) -> Array:
    """TD error of Double Q-learning (van Hasselt et al., 2016). Only `q_tm1` gets a gradient."""
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1)
    check_shapes(q_tm1.shape, q_t_value=q_t_value, q_t_selector=q_t_selector)
    v_t = select(q_t_value, q_t_selector.argmax(-1))
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, v_t)
