"""From errors to losses."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses.shapes import check_shapes


def l2_loss(x: Array) -> Array:
    """Half the square of each error."""
    return 0.5 * jnp.square(x)


def huber_loss(x: Array, delta: ArrayLike = 1.0) -> Array:
    """`l2_loss` within `delta` of zero and linear beyond, so the gradient is `x` clipped."""
    quadratic = jnp.minimum(jnp.abs(x), delta)
    return l2_loss(quadratic) + delta * (jnp.abs(x) - quadratic)


def masked_mean(x: Array, valid: Array) -> Array:
    """The mean of `x` where `valid`, or 0 if nothing is."""
    check_shapes(x.shape, valid=valid)
    return jnp.where(valid, x, 0).sum() / jnp.maximum(valid.sum(), 1)
