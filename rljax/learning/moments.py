"""Running means and variances, as plain dicts so that they are saved with the parameters."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

Moments = dict[str, Array]

LIMIT = 10.0  # standard deviations, at which a normalised number is clipped
_ROUNDING = 5e-7  # of a mean. A smaller deviation is float32's own noise.


def unseen(shape: tuple[int, ...]) -> Moments:
    zeros = jnp.zeros(shape, jnp.float32)
    return {"mean": zeros, "variance": zeros + 1, "count": jnp.zeros((), jnp.float32)}


def updated(moments: Moments, x: Array, valid: Array) -> Moments:
    """With the `valid` samples of `x`, `[*batch, *shape]`, added (Chan et al., 1979).

    Along an axis on which the moments have length 1, all numbers of `x` are pooled.
    """
    count, shape = valid.sum(), moments["mean"].shape
    pooled = [valid.ndim + axis for axis, size in enumerate(shape) if size == 1]
    axes, valid = tuple(range(valid.ndim)), jnp.expand_dims(valid, range(valid.ndim, x.ndim))

    def mean_of(x: Array) -> Array:
        return jnp.where(valid, x, 0).mean(pooled, keepdims=True).sum(axes) / jnp.maximum(count, 1)

    mean = mean_of(x)
    variance, total = mean_of(jnp.square(x - jnp.expand_dims(mean, axes))), moments["count"] + count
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


def any_seen(moments: Moments) -> Array:
    """Whether any sample has been other than 0."""
    return (moments["count"] > 0) & ((moments["variance"] > 0) | (moments["mean"] != 0))


def any_varies(moments: Moments) -> Array:
    return (moments["variance"] > jnp.square(_ROUNDING * moments["mean"])).any()


def standardized(moments: Moments, x: Array) -> Array:
    """No constant is added to the variance, since it would have units."""
    spread = jnp.sqrt(moments["variance"] + jnp.square(_ROUNDING * moments["mean"]))
    mean, scale = (jnp.broadcast_to(y, x.shape) for y in (moments["mean"], spread))
    return jnp.where(x == mean, 0, (x - mean) / scale).clip(-LIMIT, LIMIT)


def within(x: Array, valid: Array) -> Array:
    """`x`, standardised by its own valid samples."""
    return standardized(updated(unseen(()), x, valid), x)


def reward_sums(sums: Array, reward: Array, valid: Array, gamma: ArrayLike) -> tuple[Array, Array]:
    """Each env's discounted sum of rewards at the end and at each step. A reset step clears it."""

    def add(sums: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        return (jnp.where(step[1], gamma * sums + step[0], 0),) * 2

    return lax.scan(add, sums, (reward, valid))
