"""From errors to losses."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses.jitting import compiled
from rljax.shapes import check_shapes, check_shapes_or_scalars


@compiled
def l2_loss(predictions: Array, targets: Array | None = None) -> Array:
    """Half the square of each error. Without `targets`, the `predictions` are the errors.

    Args:
        predictions: An array of any shape.
        targets: What they should be, in the same shape.
    """
    check_shapes(predictions.shape, targets=targets)
    return 0.5 * jnp.square(predictions if targets is None else predictions - targets)


@compiled
def huber_loss(x: Array, delta: ArrayLike = 1.0) -> Array:
    """`l2_loss` within `delta` of zero and linear beyond, so the gradient is `x` clipped.

    Args:
        x: The errors, in any shape.
        delta: The error past which the loss is linear, a scalar or in the shape of `x`.
    """
    check_shapes_or_scalars(x.shape, delta=delta)
    clipped = jnp.where(x > delta, delta, jnp.where(-x > delta, jnp.negative(delta), x))
    return clipped * (x - 0.5 * clipped)


@compiled
def masked_mean(x: Array, valid: Array) -> Array:
    """The mean of `x` where `valid`, or 0 if nothing is.

    Args:
        x: An array of any shape.
        valid: Which of its entries count, in the same shape.
    """
    check_shapes(x.shape, valid=valid)
    return jnp.where(valid, x, 0).sum() / jnp.maximum(jnp.count_nonzero(valid), 1)
