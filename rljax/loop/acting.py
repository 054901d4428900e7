"""A trained agent as one function, for evaluation and for a policy to hand over."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rljax.agents import AgentOptions, Observed, Task
from rljax.envs import ContinuousActions, EnvSpec
from rljax.errors import UsageError
from rljax.learning.families.policy_network import softmax_of
from rljax.learning.normalizer import Normalizer
from rljax.replay import legal_actions


class Actor(NamedTuple):
    """Its weights are one seed's `params`, and the `moments` of its observations and returns."""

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
            value = choice.value
            if value is not None:
                value *= normalize.reward_unit(weights["moments"])
            return choice.action, value, choice.carry if agent.recurrent else memory

        return cls(agent.carry_size if agent.recurrent else 0, act, options.stochastic)

    @classmethod
    def random(cls, spec: EnvSpec) -> Self:
        """One that draws uniformly from the legal actions, and needs no weights."""

        def act(weights: Any, memory: Array, stacks: Any, first: Array, key: Any) -> tuple:
            actions = spec.actions
            if isinstance(actions, ContinuousActions):
                action = jax.random.uniform(key, (len(first), actions.size), jnp.float32, -1, 1)
            else:
                logits = jnp.zeros((len(first), actions.count))
                action = softmax_of(actions, logits, legal_actions(stacks)).sample(key)
            return action, jnp.zeros(len(first)), memory

        return cls(0, act, stochastic=True)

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
