"""Exploration among discrete actions. `q` and `legal` are `[*batch, actions]`.

An illegal action is never chosen, whatever its value. Where none is legal, the result is 0.
"""

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.shapes import check_shapes, check_shapes_or_scalars


def greedy(q: Array, legal: Array | None = None) -> Array:
    """The best action, or the first of several.

    Args:
        q: Each action's value, `[*batch, actions]`.
        legal: The actions that may be chosen, `[*batch, actions]`. None allows all.
    """
    check_shapes(q.shape, legal=legal)
    if legal is not None:
        lowest = jnp.finfo(jnp.result_type(q, float)).min
        q = jnp.where(legal, jnp.maximum(q, lowest), -jnp.inf)
    return jnp.argmax(q, -1).astype(jnp.int32)


def epsilon_greedy(key: PRNGKey, q: Array, epsilon: ArrayLike, legal: Array | None = None) -> Array:
    """A uniform action with probability `epsilon`, else the best.

    Args:
        key: A random key.
        q: Each action's value, `[*batch, actions]`.
        epsilon: The probability of exploring, `[*batch]` or a scalar.
        legal: The actions that may be chosen, `[*batch, actions]`. None allows all.
    """
    check_shapes_or_scalars(q.shape[:-1], epsilon=epsilon)
    best, (coin, choice) = greedy(q, legal), jax.random.uniform(key, (2, *q.shape[:-1]))
    return jnp.where(coin < epsilon, _uniform(choice, q, legal), best)


def epsilon_z_greedy(
    key: PRNGKey,
    q: Array,
    epsilon: ArrayLike,
    held: Array,
    longest: int,
    legal: Array | None = None,
) -> tuple[Array, Array]:
    """The action and the next `held`, when random actions are repeated (Dabney et al., 2021).

    One is taken for at least n steps with probability 1 / n, but only while it stays legal.

    Args:
        key: A random key.
        q: Each action's value, `[*batch, actions]`.
        epsilon: The share of all steps that explore, `[*batch]` or a scalar.
        held: A random action and its steps to go, `[*batch, 2]`. Zeros at an episode's start.
        longest: The most steps for which one is taken.
        legal: The actions that may be chosen, `[*batch, actions]`. None allows all.
    """
    check_shapes_or_scalars(q.shape[:-1], epsilon=epsilon)
    check_shapes((*q.shape[:-1], 2), held=held)
    best, (coin, choice, length) = greedy(q, legal), jax.random.uniform(key, (3, *q.shape[:-1]))
    action, to_go = held[..., 0].astype(jnp.int32), held[..., 1]
    if legal is not None:
        to_go *= jnp.take_along_axis(legal != 0, action[..., None], -1)[..., 0]
    mean_length = sum(1 / n for n in range(1, longest + 1))
    begins = (to_go == 0) & (coin * (epsilon + (1 - epsilon) * mean_length) < epsilon)
    action = jnp.where(begins, _uniform(choice, q, legal), action)
    to_go = jnp.where(begins, jnp.minimum(jnp.floor(1 / length), longest), to_go)
    held = jnp.stack([action, jnp.maximum(to_go - 1, 0)], -1).astype(jnp.float32)
    return jnp.where(to_go > 0, action, best), held


def _uniform(choice: Array, q: Array, legal: Array | None) -> Array:
    """The legal action that a `choice` from 0 to 1 falls on."""
    if legal is None:
        return (choice * q.shape[-1]).astype(jnp.int32)
    so_far = jnp.cumsum(legal != 0, -1)
    return greedy(so_far > (choice * so_far[..., -1])[..., None])


def softmax(
    key: PRNGKey, q: Array, temperature: ArrayLike = 1.0, legal: Array | None = None
) -> Array:
    """An action drawn in proportion to `exp(q / temperature)`.

    Args:
        key: A random key.
        q: Each action's value, `[*batch, actions]`.
        temperature: What divides the values, `[*batch]` or a scalar. 0 is greedy.
        legal: The actions that may be chosen, `[*batch, actions]`. None allows all.
    """
    check_shapes_or_scalars(q.shape[:-1], temperature=temperature)
    # Relative to the best, so that the noise is not rounded away against large values.
    best = jnp.take_along_axis(q, greedy(q, legal)[..., None], -1).astype(jnp.float32)
    scale = jnp.broadcast_to(temperature, q.shape[:-1])[..., None]
    return greedy(q - best + scale * jax.random.gumbel(key, q.shape), legal)
