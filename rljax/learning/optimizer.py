"""From gradients to new parameters."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rljax.hyper import Hyper
from rljax.learning.bound import replaced, trained
from rljax.learning.custom.custom_optimizer import BUILT_IN, make_custom
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.state import Task


class Optimizer:
    """The optimiser that `options` ask for, at the learning rate of the option called `rate`."""

    def __init__(self, options: AgentOptions, task: Task, rate: str = "learning_rate") -> None:
        self._options, self._task, self._rate = options, task, rate
        self._custom = "optimizer" in options.replacements()

    def init(self, part: Any, hyper: Hyper) -> optax.OptState:
        return self._at(hyper).init(trained(part))

    def step(
        self, part: Any, state: optax.OptState, grads: Any, hyper: Hyper
    ) -> tuple[Any, optax.OptState, Array]:
        """The part and the optimiser's state after a step, and the norm of `grads`."""
        # Without the barrier XLA:CPU writes out every square before it sums them.
        norm = jnp.float32(optax.tree.norm(jax.lax.optimization_barrier(grads)))
        most = self._options.max_grad_norm
        if most is not None and not self._custom:
            grads = optax.tree.scale(most / jnp.maximum(norm, most), grads)
        updates, state = self._at(hyper).update(grads, state, trained(part))
        return replaced(part, optax.apply_updates(trained(part), updates)), state, norm

    def _at(self, hyper: Hyper) -> optax.GradientTransformation:
        options, rate = self._options, self._options.rate(self._task, hyper, self._rate)
        if self._custom:
            return make_custom(options.optimizer, rate)
        return BUILT_IN[options.optimizer](rate, options)
