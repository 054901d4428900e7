"""Exploration among discrete actions."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def epsilon_greedy(key: Array, q: Array, epsilon: ArrayLike) -> Array:
    """A uniform action with probability `epsilon`, else the best of `q`, `[*batch, actions]`."""
    coin, choice = jax.random.uniform(key, (2, *q.shape[:-1]))
    uniform = (choice * q.shape[-1]).astype(jnp.int32)
    return jnp.where(coin < epsilon, uniform, q.argmax(-1).astype(jnp.int32))
