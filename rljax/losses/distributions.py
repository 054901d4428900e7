"""Log-probabilities and entropies of policies, `[*batch]`. Gradients flow through them.

Logits and masks are `[*batch, actions]`. A Gaussian's arrays are `[*batch, action_size]`, and its
`log_std` may also be `[action_size]`.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from rljax.losses import actions
from rljax.losses.jitting import compiled
from rljax.shapes import check_shapes, check_shapes_or_shared

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@compiled
def softmax_log_prob(logits: Array, action: Array, *, legal: Array | None = None) -> Array:
    """The log-probability of `action` among the legal ones, or 0 if it is not one of them.

    Args:
        logits: The policy's logits, `[*batch, actions]`.
        action: The action taken, as an integer, `[*batch]`.
        legal: The legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(logits.shape, legal=legal)
    return actions.select(actions.only_legal(actions.log_policy(logits, legal), legal), action)


@compiled
def softmax_entropy(logits: Array, *, legal: Array | None = None) -> Array:
    """The entropy over the legal actions.

    Args:
        logits: The policy's logits, `[*batch, actions]`.
        legal: The legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(logits.shape, legal=legal)
    # Below this no float has a probability. Unclipped, its gradient could be infinity times zero.
    log_probs = jnp.maximum(actions.log_policy(logits, legal), -1e3)
    return -actions.expected_value(log_probs, jnp.exp(log_probs), legal)


@compiled
def gaussian_log_prob(mean: Array, log_std: Array, sample: Array) -> Array:
    """The log-density of `sample` under independent normal distributions.

    Args:
        mean: The Gaussian's mean, `[*batch, action_size]`.
        log_std: Its log standard deviation, `[*batch, action_size]` or `[action_size]`.
        sample: The point at which to take the density, `[*batch, action_size]`.
    """
    check_shapes(mean.shape, sample=sample)
    check_shapes_or_shared(mean.shape, log_std=log_std)
    log_std = jnp.broadcast_to(log_std, mean.shape)
    deviations = (sample - mean) * jnp.exp(-log_std)
    return -(jnp.square(deviations) / 2 + log_std + _LOG_ROOT_TWO_PI).sum(-1)


@compiled
def gaussian_entropy(log_std: Array) -> Array:
    """The entropy of independent normal distributions.

    Args:
        log_std: Their log standard deviations, `[*batch, action_size]` or `[action_size]`.
    """
    return (log_std + _LOG_ROOT_TWO_PI + 0.5).sum(-1)


@compiled
def tanh_gaussian_log_prob(mean: Array, log_std: Array, unsquashed: Array) -> Array:
    """The log-density of the action `tanh(unsquashed)`. Finite also where tanh rounds to 1.

    Args:
        mean: The Gaussian's mean, `[*batch, action_size]`.
        log_std: Its log standard deviation, `[*batch, action_size]` or `[action_size]`.
        unsquashed: The Gaussian's sample, before the tanh, `[*batch, action_size]`.
    """
    check_shapes(mean.shape, unsquashed=unsquashed)
    log_slope = 2 * (math.log(2) - unsquashed - jax.nn.softplus(-2 * unsquashed))
    return gaussian_log_prob(mean, log_std, unsquashed) - log_slope.sum(-1)
