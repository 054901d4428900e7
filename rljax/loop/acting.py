"""A trained agent as one function, for evaluation and for a policy to hand over."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
from jax import Array

from rljax.agents import AgentOptions, Task
from rljax.agents.normalizer import Normalizer


class Actor(NamedTuple):
    """Its weights are one seed's `params`, and the `moments` of its observations."""

    memory_size: int
    act: Callable[[Any, Array, Any, Array], tuple[Array, Array, Array]]
    """(weights, memory, stacks, first) -> (greedy action, state value, memory)"""

    @classmethod
    def of(cls, options: AgentOptions, task: Task) -> Self:
        agent, normalize = options.build(task), Normalizer(options, task.spec)

        def act(weights: Any, memory: Array, stacks: Any, first: Array) -> tuple:
            params, observation = weights["params"], normalize(weights["moments"], stacks)
            memory, seen = agent.memory.observe(params, memory, observation, first)
            return agent.policy(params, seen), agent.value(params, seen), memory

        return cls(agent.memory.size, act)


def weight_shapes(options: AgentOptions, task: Task) -> Any:
    """The structure and shapes of a run's weights, with an axis of one seed."""

    def weights(key: Array) -> Any:
        params = options.build(task).init(key).params
        return {"params": params, "moments": Normalizer(options, task.spec).init()}

    return jax.eval_shape(lambda: jax.vmap(weights)(jax.random.split(jax.random.key(0), 1)))
