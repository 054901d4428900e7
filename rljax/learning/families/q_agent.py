"""How an agent acts on a Q-network, which may have a memory."""

from abc import abstractmethod
from typing import Any

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.bound import Bound
from rljax.learning.custom.custom_term import arguments_of
from rljax.learning.families.q_values import DeepQOptions, best_choice, explore
from rljax.learning.model import Model
from rljax.replay import Recalled
from rljax.replay.sequences import MEMORY


class QAgent(Agent):
    """Each env carries the network's memory, and after it what exploration keeps."""

    def __init__(self, options: DeepQOptions, model: Model) -> None:
        self.options, self.model, self.recurrent = options, model, bool(options.recurrent)
        self._memory_size = options.core().memory_size if self.recurrent else 0
        self.carry_size = self._memory_size + options.carry_size
        for name, term in model.terms.modules.items() if self.recurrent else ():
            methods = ["__call__", *["reward"] * term.pays]
            if {"online", "target"} & {x for method in methods for x in arguments_of(term, method)}:
                raise UsageError(
                    f"The term {name} asks for the agent's networks, which with recurrent need "
                    "whole sequences. Give it a network of its own, or turn recurrent off."
                )

    @abstractmethod
    def q_values(self, network: Bound, observation: Any) -> Array:
        """`[batch, actions]`."""

    def explore(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        """`act`, for an observation that has any memory in it, and a carry that has none."""
        q = self.q_values(self.model.online(params), observed.observation)
        return explore(self.options, q, observed, hyper, key)

    def greedy(self, params: Any, observed: Observed) -> Choice:
        observed = self._recalled(observed)
        q = self.q_values(self.model.online(params), observed.observation)
        return self._remembering(params, observed, best_choice(q, observed.observation))

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        observed = self._recalled(observed)
        return self._remembering(params, observed, self.explore(params, observed, hyper, key))

    def _recalled(self, observed: Observed) -> Observed:
        if not self.recurrent:
            return observed
        memory, rest = jnp.split(observed.carry, [self._memory_size], 1)
        recalled = Recalled.now(memory, observed.observation, observed.first)
        return Observed(recalled, observed.first, rest)

    def _remembering(self, params: Any, observed: Observed, choice: Choice) -> Choice:
        """XLA merges this pass with the one that gave the values, unless that had noise."""
        if not self.recurrent:
            return choice
        memory, _ = self.model.online(params).apply("remember", observed.observation)
        rest = observed.carry if choice.carry is None else choice.carry
        extras = {MEMORY: observed.observation.memory}
        return choice._replace(carry=jnp.concatenate([memory, rest], 1), extras=extras)
