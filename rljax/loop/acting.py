"""A trained agent as one function, for evaluation and for a policy to hand over."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
from jax import Array

from rljax.agents import AgentOptions, Task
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
            params, observation = weights["params"], normalize(weights["moments"], stacks)
            memory, seen = agent.memory.observe(params, memory, observation, first)
            if key is None or agent.sample_policy is None:
                return agent.policy(params, seen), agent.value(params, seen), memory
            return agent.sample_policy(params, seen, key), agent.value(params, seen), memory

        return cls(agent.memory.size, act, agent.sample_policy is not None)

    def check_samples(self) -> None:
        if not self.stochastic:
            raise UsageError("This policy has only greedy actions, so it cannot be sampled.")


def weight_shapes(options: AgentOptions, task: Task) -> Any:
    """The structure and shapes of a run's weights, with an axis of one seed."""

    def weights(key: Array) -> Any:
        params = options.build(task).init(key).params
        return {"params": params, "moments": Normalizer(options, task.spec).init()}

    return jax.eval_shape(lambda: jax.vmap(weights)(jax.random.split(jax.random.key(0), 1)))
