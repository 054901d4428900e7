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


def held_gaussian(key: PRNGKey, held: Array, first: Array, longest: int) -> tuple[Array, Array]:
    """Standard normal noise that stays for k steps, in proportion to 1 / k², and the next `held`.

    Args:
        key: A random key.
        held: The last noise and then its steps to go, `[*batch, action_size + 1]`. At first zeros.
        first: Where an episode begins, and the noise is drawn afresh, `[*batch]`.
        longest: The largest k.
    """
    check_shapes(held.shape[:-1], first=first)
    (noise_key, length_key), noise, to_go = jax.random.split(key), held[..., :-1], held[..., -1]
    odds = -2 * jnp.log(jnp.arange(1, longest + 1))
    begins = first | (to_go == 0)
    noise = jnp.where(begins[..., None], gaussian(noise_key, noise.shape, 1.0), noise)
    to_go = jnp.where(
        begins, jax.random.categorical(length_key, odds, shape=first.shape), to_go - 1
    )
    return noise, jnp.concatenate([noise, to_go[..., None]], -1)
