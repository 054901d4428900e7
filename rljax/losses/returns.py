"""Multi-step returns. Arrays are `[time, *batch]`."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses.shapes import check_shapes, check_shapes_or_scalars


def lambda_returns(
    r_t: Array,
    discount_t: ArrayLike,
    v_t: Array,
    lambda_: ArrayLike = 1.0,
    *,
    truncated_t: ArrayLike = False,
) -> Array:
    """The lambda-return from each step (Sutton and Barto, 2018). Gradients flow through it.

    With `v_t = max_a Q(s_t, a)` it is the target of Peng's Q(lambda). Where `truncated_t`, and at
    the last step, the trace is cut and the return bootstraps from `v_t` alone.
    """
    check_shapes(r_t.shape, v_t=v_t)
    check_shapes_or_scalars(
        r_t.shape, discount_t=discount_t, lambda_=lambda_, truncated_t=truncated_t
    )
    trace = jnp.where(truncated_t, 0, lambda_)
    own = r_t + discount_t * (1 - trace) * v_t
    carried = jnp.broadcast_to(discount_t * trace, r_t.shape)

    def step_back(later: Array, terms: tuple[Array, Array]) -> tuple[Array, Array]:
        own, carried = terms
        return (own + carried * later,) * 2

    return lax.scan(step_back, v_t[-1].astype(own.dtype), (own, carried), reverse=True)[1]
