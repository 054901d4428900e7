"""Running means and variances, as plain dicts so that they are saved with the parameters."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

Moments = dict[str, Array]

LIMIT = 10.0  # standard deviations, at which a normalised number is clipped


def unseen(shape: tuple[int, ...]) -> Moments:
    zeros = jnp.zeros(shape, jnp.float32)
    return {"mean": zeros, "variance": zeros + 1, "count": jnp.zeros((), jnp.float32)}


def updated(moments: Moments, x: Array, valid: Array) -> Moments:
    """With the `valid` samples of `x`, `[*batch, *shape]`, added (Chan et al., 1979)."""
    count, axes = valid.sum(), tuple(range(valid.ndim))
    valid = jnp.expand_dims(valid, range(valid.ndim, x.ndim))
    mean = jnp.where(valid, x, 0).sum(axes) / jnp.maximum(count, 1)
    squares = jnp.square(jnp.where(valid, x - jnp.expand_dims(mean, axes), 0))
    variance, total = squares.sum(axes) / jnp.maximum(count, 1), moments["count"] + count
    share, shift = count / jnp.maximum(total, 1), mean - moments["mean"]
    return {
        "mean": moments["mean"] + share * shift,
        "variance": (1 - share) * (moments["variance"] + share * shift**2) + share * variance,
        "count": total,
    }


def magnitude(moments: Moments) -> Array:
    """The root mean square, or 1 for all zeros. A constant's standard deviation would be 0."""
    square = moments["variance"] + moments["mean"] ** 2
    # An overflow would scale every return to 0. As NaN it fails the seed instead.
    return jnp.where(square == 0, 1, jnp.where(jnp.isinf(square), jnp.nan, jnp.sqrt(square)))


def standardized(moments: Moments, x: Array) -> Array:
    spread = jnp.sqrt(moments["variance"] + 1e-8)
    mean, scale = (jnp.broadcast_to(y, x.shape) for y in (moments["mean"], spread))
    return ((x - mean) / scale).clip(-LIMIT, LIMIT)


def within(x: Array, valid: Array) -> Array:
    """`x`, standardised by its own valid samples."""
    return standardized(updated(unseen(()), x, valid), x)


def reward_sums(sums: Array, reward: Array, valid: Array, gamma: ArrayLike) -> tuple[Array, Array]:
    """Each env's discounted sum of rewards at the end and at each step. A reset step clears it."""

    def add(sums: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        return (jnp.where(step[1], gamma * sums + step[0], 0),) * 2

    return lax.scan(add, sums, (reward, valid))
