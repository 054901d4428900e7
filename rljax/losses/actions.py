"""Choosing among discrete actions, of which a mask may make some illegal.

What an illegal action holds never matters, even NaN. A state without a legal action is worth 0.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses.jitting import compiled
from rljax.shapes import check_shapes


@compiled
def select(q: Array, action: Array) -> Array:
    """Each sample's value of its action. Out of range, it and its gradient are NaN.

    Args:
        q: A value for each action, `[*batch, actions]`.
        action: The action to select, as an integer, `[*batch]`.
    """
    check_shapes(q.shape[:-1], action=action)
    return pick(q, action, -1)


def pick(x: Array, action: Array, axis: int) -> Array:
    """`x`, `[*batch, ...]`, at each sample's `action` along the negative `axis`."""
    if not jnp.issubdtype(action.dtype, jnp.integer):
        raise ValueError(f"Actions should be integers, not {action.dtype}.")
    action = jnp.expand_dims(action, range(action.ndim, x.ndim)).astype(int)
    nearest = action.clip(0, x.shape[axis] - 1)
    picked = jnp.take_along_axis(x, nearest, axis, "promise_in_bounds")
    return (picked * jnp.where(nearest == action, 1, jnp.nan)).squeeze(axis)


def best_action(q: Array, legal: Array | None) -> Array:
    return _ranked(q, legal).argmax(-1)


def best_value(q: Array, legal: Array | None) -> Array:
    return zero_if_stuck(_ranked(q, legal).max(-1), legal)


def soft_value(q: Array, temperature: ArrayLike, legal: Array | None) -> Array:
    """The softmax policy's mean of `q`, plus `temperature` times its entropy."""
    best = best_value(q, legal)
    weights = only_legal(jnp.exp((q - best[..., None]) / temperature), legal)
    # The best legal action weighs 1, so only a state without any has a smaller sum.
    return best + temperature * jnp.log(jnp.maximum(weights.sum(-1), 1))


def expected_value(q: Array, probs: Array, legal: Array | None) -> Array:
    """The mean of `q` under `probs`, which are zero for illegal actions."""
    return (probs * only_legal(q, legal)).sum(-1)


def legal_probs(probs: Array, legal: Array | None) -> Array:
    """`probs`, given that the action is legal."""
    if legal is None:
        return probs
    kept = only_legal(probs, legal)
    total = kept.sum(-1, keepdims=True)
    return kept / jnp.where(total > 0, total, 1)


def log_policy(logits: Array, legal: Array | None) -> Array:
    """Log-probabilities. Those of illegal actions are finite, but too low to have a probability."""
    lowest = jnp.finfo(jnp.result_type(logits, float)).min
    return jnp.maximum(jax.nn.log_softmax(_ranked(logits, legal)), lowest)


def only_legal(x: Array, legal: Array | None) -> Array:
    return x if legal is None else jnp.where(legal, x, 0)


def zero_if_stuck(x: Array, legal: Array | None) -> Array:
    """`x`, `[*batch, ...]`, but 0 for a sample without a legal action."""
    if legal is None:
        return x
    return jnp.where(jnp.expand_dims(legal.any(-1), range(legal.ndim - 1, x.ndim)), x, 0)


def _ranked(q: Array, legal: Array | None) -> Array:
    """`q` with each illegal action below every legal one, and all finite if none is legal."""
    if legal is None:
        return q
    lowest = jnp.finfo(jnp.result_type(q, float)).min
    return zero_if_stuck(jnp.where(legal, jnp.maximum(q, lowest), -jnp.inf), legal)
