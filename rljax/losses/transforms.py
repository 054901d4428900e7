"""An invertible squashing of values, for returns of any scale (Pohlen et al., 2018).

Both are arranged so that no two nearly equal numbers are subtracted, which in float32 would
cost the textbook inverse three of its digits.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses.jitting import compiled
from rljax.shapes import check_shapes_or_scalars


@compiled
def signed_hyperbolic(x: Array, eps: ArrayLike = 1e-3) -> Array:
    """`sign(x) * (sqrt(|x| + 1) - 1) + eps * x`.

    Args:
        x: The values to squash, in any shape.
        eps: The weight of the linear term, a scalar or in the shape of `x`.
    """
    check_shapes_or_scalars(x.shape, eps=eps)
    return x / (jnp.sqrt(jnp.abs(x) + 1) + 1) + eps * x


@compiled
def signed_parabolic(x: Array, eps: ArrayLike = 1e-3) -> Array:
    """The inverse of `signed_hyperbolic`.

    Args:
        x: Squashed values, in any shape.
        eps: The `eps` that they were squashed with, a scalar or in the shape of `x`.
    """
    check_shapes_or_scalars(x.shape, eps=eps)
    # With u = sqrt(|result| + 1) - 1, |x| = eps * u**2 + slope * u and |result| = u * (u + 2).
    slope = 1 + 2 * eps
    signed_u = 2 * x / (slope + jnp.sqrt(slope**2 + 4 * eps * jnp.abs(x)))
    return signed_u * (jnp.abs(signed_u) + 2)
