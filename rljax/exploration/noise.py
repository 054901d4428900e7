"""Noise to add to continuous actions."""

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.shapes import check_shapes


def gaussian(key: PRNGKey, shape: tuple[int, ...], sigma: ArrayLike) -> Array:
    """Independent normal noise with standard deviation `sigma`, which may be per action."""
    return jax.random.normal(key, shape, jnp.float32) * jnp.broadcast_to(sigma, shape)


def ornstein_uhlenbeck(
    key: PRNGKey, noise: Array, first: Array, sigma: ArrayLike, theta: ArrayLike
) -> Array:
    """The noise that follows `noise`, `[*batch, action_size]`, after one unit of time.

    It decays towards zero by the share `theta`, and restarts from zero where `first`, `[*batch]`.
    """
    check_shapes(noise.shape[:-1], first=first)
    return (1 - theta) * jnp.where(first[..., None], 0, noise) + gaussian(key, noise.shape, sigma)
