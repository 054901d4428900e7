"""From the `optimizer` option, which may be the user's own, to an optax optimiser."""

from collections.abc import Callable
from typing import Any

import optax
from jax.typing import ArrayLike

from rljax.errors import UsageError, did_you_mean
from rljax.references import imported, reference, signature_of

# Functions of the learning rate and the agent's options.
BUILT_IN: dict[str, Callable[[Any, Any], optax.GradientTransformation]] = {
    "adam": lambda rate, options: optax.adam(rate, eps=options.optimizer_epsilon),
    "radam": lambda rate, options: optax.radam(rate, eps=options.optimizer_epsilon),
    "rmsprop": lambda rate, options: optax.rmsprop(
        rate, options.rmsprop_decay, options.optimizer_epsilon, centered=options.rmsprop_centered
    ),
}


def takes_learning_rate(optimizer: Any) -> bool:
    """Whether the user's optimiser is a function of the learning rate."""
    if isinstance(optimizer, str) and ":" not in optimizer:
        raise UsageError(
            f"Unknown optimizer {optimizer!r}.{did_you_mean(optimizer, BUILT_IN)} "
            "Name any other as in optax:adamw."
        )
    made = imported(optimizer, "optimizer")
    return callable(made) and "learning_rate" in signature_of(made).parameters


def make_custom(optimizer: Any, learning_rate: ArrayLike) -> optax.GradientTransformation:
    made = imported(optimizer, "optimizer")
    if takes_learning_rate(made):
        bound = getattr(made, "keywords", {})
        made = None if "learning_rate" in bound else made(learning_rate=learning_rate)
    if not isinstance(made, optax.GradientTransformation):
        raise UsageError(
            f"The optimizer {reference(optimizer)} should be an optax.GradientTransformation, "
            "or a function that takes learning_rate and returns one."
        )
    return made
