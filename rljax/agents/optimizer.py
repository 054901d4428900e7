"""Gradient steps that never write a non-finite number into the parameters."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from rljax.agents.agent import AgentOptions, Metrics, Task

_DIRECTIONS: dict[str, Callable[[float], optax.GradientTransformation]] = {
    "adam": lambda epsilon: optax.scale_by_adam(eps=epsilon),
    "radam": lambda epsilon: optax.scale_by_radam(eps=epsilon),
    "rmsprop": lambda epsilon: optax.scale_by_stddev(decay=0.95, eps=epsilon),
}


class Optimizer:
    """The optimiser that `options` ask for, with a learning rate that follows the env steps."""

    def __init__(self, options: AgentOptions, task: Task, learning_rate: ArrayLike) -> None:
        self._direction = _DIRECTIONS[options.optimizer](options.optimizer_epsilon)
        self._max_norm = options.max_grad_norm
        end = 0.0 if options.anneal_learning_rate else learning_rate
        self._learning_rate = optax.linear_schedule(learning_rate, end, task.total_steps)

    def init(self, params: Any) -> optax.OptState:
        return self._direction.init(params)

    def step(
        self, loss: Callable[[Any], tuple[Array, Metrics]], params: Any, state: Any, step: Array
    ) -> tuple[Any, optax.OptState, Metrics]:
        """Descend `loss(params) -> (loss, metrics)`, unless it or its gradient is not finite."""
        (value, metrics), grads = jax.value_and_grad(loss, has_aux=True)(params)
        norm = optax.tree.norm(grads)
        if self._max_norm is not None:
            grads = optax.tree.scale(self._max_norm / jnp.maximum(norm, self._max_norm), grads)
        direction, new_state = self._direction.update(grads, state)
        new_params = optax.tree.add_scale(params, -self._learning_rate(step), direction)
        finite = jnp.isfinite(value) & jnp.isfinite(norm)
        params, state = optax.tree.where(finite, (new_params, new_state), (params, state))
        return params, state, {"loss": value, "grad_norm": norm, **metrics}
