"""Noise to add to continuous actions."""

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.shapes import check_shapes


def gaussian(key: PRNGKey, shape: tuple[int, ...], sigma: ArrayLike) -> Array:
    """Independent normal noise.

    Args:
        key: A random key.
        shape: The result's shape, such as `(batch, action_size)`.
        sigma: The standard deviation, which broadcasts to `shape` and so may be per action.
    """
    return jax.random.normal(key, shape, jnp.float32) * jnp.broadcast_to(sigma, shape)


def ornstein_uhlenbeck(
    key: PRNGKey, noise: Array, first: Array, sigma: ArrayLike, theta: ArrayLike
) -> Array:
    """The noise that follows `noise` after one unit of time.

    Args:
        key: A random key.
        noise: The last step's noise, `[*batch, action_size]`.
        first: Where an episode begins, and the noise restarts from zero, `[*batch]`.
        sigma: The standard deviation of what each step adds, a scalar or per action.
        theta: The share by which the noise decays towards zero in a step.
    """
    check_shapes(noise.shape[:-1], first=first)
    return (1 - theta) * jnp.where(first[..., None], 0, noise) + gaussian(key, noise.shape, sigma)
