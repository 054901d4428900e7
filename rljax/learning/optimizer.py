"""Gradient steps."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from rljax.learning.agent import Metrics, Task
from rljax.learning.agent_options import AgentOptions
from rljax.learning.custom.custom_optimizer import BUILT_IN, make_custom
from rljax.learning.objective import joined


def learning_rate_schedule(
    options: AgentOptions, task: Task, own: ArrayLike | None = None
) -> optax.Schedule:
    start = options.learning_rate if own is None else own
    end = 0.0 if options.anneal_learning_rate else start
    return optax.linear_schedule(start, end, task.total_steps)


class Optimizer:
    """The optimiser that `options` ask for, with a learning rate that follows the env steps."""

    def __init__(
        self, options: AgentOptions, task: Task, learning_rate: ArrayLike | None = None
    ) -> None:
        self._options, self._custom = options, "optimizer" in options.replacements()
        self._learning_rate = learning_rate_schedule(options, task, learning_rate)

    def init(self, params: Any) -> optax.OptState:
        return self._at(0).init(params)

    def step(
        self, loss: Callable[[Any], tuple[Array, Metrics]], params: Any, state: Any, step: Array
    ) -> tuple[Any, optax.OptState, Metrics]:
        """Descend `loss(params) -> (loss, metrics)`. Adds the loss and gradient norm to those."""
        (value, metrics), grads = jax.value_and_grad(loss, has_aux=True)(params)
        # Without the barrier XLA:CPU writes out every square before it sums them.
        norm = optax.tree.norm(jax.lax.optimization_barrier(grads))
        most = self._options.max_grad_norm
        if most is not None and not self._custom:
            grads = optax.tree.scale(most / jnp.maximum(norm, most), grads)
        updates, state = self._at(step).update(grads, state, params)
        params = optax.apply_updates(params, updates)
        return params, state, joined({"loss": value, "grad_norm": norm}, metrics)

    def _at(self, step: ArrayLike) -> optax.GradientTransformation:
        options, rate = self._options, self._learning_rate(step)
        if self._custom:
            return make_custom(options.optimizer, rate)
        return BUILT_IN[options.optimizer](rate, options)
