"""Numbers that tell why a run does not learn. None has any effect on learning."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rljax import losses
from rljax.learning.state import Metrics

# A number of the user's that has one of these names takes its place.
NAMES = frozenset({
    *("learning_rate", "parameter_norm", "dormant", "actor_dormant", "saturated", "entropy"),
    *("epsilon", "td_error", "largest_value", "first_value", "first_return", "cloning_error"),
    *("policy_loss", "value_loss", "clip_fraction", "explained_variance", "skipped_updates"),
})  # fmt: skip
_SATURATED = 0.99  # of an action in [-1, 1]
_DORMANT = 0.025  # of its layer's mean activity (Sokar et al., 2023)


def of_q_values(value: Array, error: Array, weight: Array) -> Metrics:
    """From each sample's state value and TD error. Stand-ins have no `weight`."""
    largest = jnp.where(weight > 0, value, value.min()).max()
    return {"td_error": jnp.abs(error), "largest_value": largest}


def saturated(action: Array) -> Array:
    """The share of each sample's action that is at a bound, where tanh passes on no gradient."""
    return (jnp.abs(action) > _SATURATED).mean(-1)


def explained_variance(value: Array, returns: Array, valid: Array) -> Array:
    """1 for exact values, and 0 for ones that are no better than a constant."""

    def variance(x: Array) -> Array:
        return losses.masked_mean(jnp.square(x - losses.masked_mean(x, valid)), valid)

    whole = variance(returns)
    return jnp.where(whole > 0, 1 - variance(returns - value) / whole, 0)


def dormant(features: Array) -> Array:
    """The share of a layer's units that are all but silent over a batch, `[batch, units]`."""
    activity = jnp.abs(features).mean(0)
    return (activity <= _DORMANT * activity.mean()).mean()


def parameter_norm(params: Any) -> Array:
    """Of the networks' trained parameters, or of all arrays if there is no network."""
    leaves = jax.tree.leaves_with_path(params)
    trained = [x for path, x in leaves if jax.tree_util.DictKey("params") in path]
    arrays = trained or [x for _, x in leaves]
    return jnp.sqrt(sum(jnp.square(x.astype(jnp.float32)).sum() for x in arrays))
