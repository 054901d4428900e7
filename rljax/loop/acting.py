"""A trained agent as one function, for evaluation and for a policy to hand over."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rljax.agents import AgentOptions, Observed, Task
from rljax.errors import UsageError
from rljax.learning.normalizer import Normalizer


class Actor(NamedTuple):
    """Its weights are one seed's `params`, and the `moments` of its observations."""

    memory_size: int
    act: Callable[..., tuple[Array, Array, Array]]
    """(weights, memory, stacks, first, key) -> (action, state value, memory)

    Without a key the action is greedy. Only a `stochastic` actor takes one, and then samples.
    """
    stochastic: bool = False

    @classmethod
    def of(cls, options: AgentOptions, task: Task) -> Self:
        agent, normalize = options.build(task), Normalizer(options, task.spec)

        def act(weights: Any, memory: Array, stacks: Any, first: Array, key: Any) -> tuple:
            params = weights["params"]
            observed = Observed(normalize(weights["moments"], stacks), first, memory)
            if key is None:
                choice = agent.greedy(params, observed)
            else:
                choice = agent.sample(params, observed, key)
            return choice.action, choice.value, choice.carry if agent.recurrent else memory

        return cls(agent.carry_size if agent.recurrent else 0, act, options.stochastic)

    def check_samples(self) -> None:
        if not self.stochastic:
            raise UsageError("This policy has only greedy actions, so it cannot be sampled.")


def weight_shapes(options: AgentOptions, task: Task) -> Any:
    """The structure and shapes of a run's weights, with an axis of one seed."""

    def weights(key: Array) -> Any:
        zero = jnp.zeros((), jnp.int32)
        state = options.build(task).init(None, options.hyper(task, zero, zero, {}), key)
        return state.weights | {"moments": Normalizer(options, task.spec).init()}

    return jax.eval_shape(lambda: jax.vmap(weights)(jax.random.split(jax.random.key(0), 1)))


def without_terms(weights: dict[str, Any]) -> dict[str, Any]:
    """The weights that acting needs."""
    return {name: x for name, x in weights.items() if name.partition("/")[0] != "terms"}
