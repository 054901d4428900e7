"""The unit in which an agent sees rewards, so that it learns the same whatever the env pays in.

Replay keeps rewards as they were. They are divided by the newest unit when a batch is read.
"""

from collections.abc import Container

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

LARGEST_RETURN = 10.0  # in these units


def unseen() -> dict[str, Array]:
    return {"largest": jnp.zeros((), jnp.float32)}


def updated(
    returns: dict[str, Array], sums: Array, reward: Array, terminated: Array, gamma: ArrayLike
) -> tuple[dict[str, Array], Array]:
    """The largest magnitude of any env's discounted sum of rewards, and those sums, a step later.

    A sum goes on through a truncation, as a value does.
    """
    sums = jnp.nan_to_num(gamma * sums + reward)  # an infinite unit would make every reward 0
    largest = jnp.maximum(returns["largest"], jnp.abs(sums).max())
    return {"largest": largest}, jnp.where(terminated, 0, sums)


def unit(returns: dict[str, Array]) -> Array:
    """What one unit is in the env's rewards. It is 0 until the env has paid anything."""
    return returns["largest"] / LARGEST_RETURN


def reported(metrics: dict[str, Array], unit: ArrayLike, names: Container[str]) -> dict[str, Array]:
    """`metrics`, with those in `names` turned into the env's units."""
    return {name: x * unit if name in names else x for name, x in metrics.items()}
