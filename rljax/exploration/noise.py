"""Noise to add to continuous actions."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def gaussian(key: Array, shape: tuple[int, ...], sigma: ArrayLike) -> Array:
    """Independent normal noise with standard deviation `sigma`."""
    return jax.random.normal(key, shape, jnp.float32) * sigma


def ornstein_uhlenbeck(
    key: Array, noise: Array, first: Array, sigma: ArrayLike, theta: ArrayLike
) -> Array:
    """The noise that follows `noise`, `[*batch, action_size]`, after one unit of time.

    It decays towards zero by the share `theta`, and restarts from zero where `first`, `[*batch]`.
    """
    return (1 - theta) * jnp.where(first[..., None], 0, noise) + gaussian(key, noise.shape, sigma)
