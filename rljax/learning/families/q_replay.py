"""The options and the acting of Q-learning from replay, whatever form the values take."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array
from pydantic import Field

from rljax.errors import UsageError
from rljax.exploration import epsilon_greedy
from rljax.hyper import Hyper
from rljax.learning.agent import Choice, Observed
from rljax.learning.families.q_agent import QAgent
from rljax.learning.families.q_values import DeepQOptions, explore, state_value
from rljax.learning.families.replay_options import ReplayOptions
from rljax.learning.model import Model
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss
from rljax.learning.state import Task
from rljax.options import Count, Positive, Proportion, Share, Whole
from rljax.replay import Transitions, legal_actions
from rljax.replay.sequences import Sequences

_USUAL_PERIOD = 100


class ReplayQ(DeepQOptions, ReplayOptions):
    """The options of Q-learning from replay, with a target network."""

    double: Annotated[bool, DEFINING, of_loss()] = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    target_update_period: Count = _USUAL_PERIOD
    """Gradient steps between moves of the target network. Set without tau, each is a copy."""
    tau: Annotated[Traced[Share], DEFINING] = 1.0
    """How far the target network moves. 1 copies. A smaller one, set alone, moves every step."""
    updates_per_round: Annotated[Count, Field(le=256), DEFINING] = 1
    """Up to this many updates due at one step get their targets from one pass of the networks."""
    prioritized: Annotated[bool, DEFINING] = False
    """Replay transitions more often the worse they fit (Schaul et al., 2016)."""
    priority_alpha: Annotated[Traced[Proportion], needs("prioritized")] = 0.6
    """Exponent of the priorities. 0 is uniform."""
    priority_beta: Annotated[Traced[Proportion], needs("prioritized")] = 0.4
    """First exponent of the importance weights. It rises linearly to 1 at total_steps."""
    noisy: Annotated[bool, DEFINING] = False
    """Explore through learned noise on the dense layers' weights (Fortunato et al., 2018)."""
    noisy_sigma: Annotated[Positive, needs("noisy")] = 0.5
    """First scale of that noise."""
    noisy_only: Annotated[bool, DEFINING, needs("noisy")] = True
    """Explore through that noise alone. Otherwise exploration applies on top of it."""
    burn_in: Annotated[Whole, Field(le=65_536), needs("recurrent", "set")] = 8
    """Steps before each replayed sequence, which only bring its stored memory up to date."""

    @property
    def explores_by_noise_alone(self) -> bool:
        return self.noisy and self.noisy_only

    @property
    def noise(self) -> float | None:
        return self.noisy_sigma if self.noisy else None

    def _specialized(self, sampler: Transitions, task: Task) -> Transitions:
        if not self.recurrent:
            return super()._specialized(sampler, task)
        if self.hindsight:
            raise UsageError("hindsight and recurrent cannot be combined. Turn one of them off.")
        if self.batch_size % self.sequence_length:
            raise UsageError(
                f"sequence_length {self.sequence_length} should divide the {self.batch_size} "
                "transitions of batch_size."
            )
        return Sequences(**vars(sampler), length=self.sequence_length, burn_in=self.burn_in)

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Small, rare moves would all but freeze a target network, and constant copies undo it."""
        period, copies = self.target_update_period, self.tau == 1
        if copies == (period > 1):
            return {}
        if "tau" in given:
            return {"target_update_period": _USUAL_PERIOD if copies else 1}
        return {"tau": 1} if "target_update_period" in given else {}


class ReplayQAgent(QAgent):
    """A subclass says how its network gives Q-values, and how that learns."""

    options: ReplayQ

    def __init__(self, options: ReplayQ, task: Task, network: nn.Module, *example: Any) -> None:
        super().__init__(options, Model(options, task, network, example=example))
        self.task, self.sampler = task, _sampler(options, task)

    def explore(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        observation, warming_up = observed.observation, self.options.warming_up(self.task, hyper)
        if not self.options.noisy:
            q = self.q_values(self.model.online(params), observation)
            return explore(self.options, q, observed, hyper, key, warming_up)

        def noisy_q(key: PRNGKey, observation: Any) -> Array:
            batch = jax.tree.map(lambda x: x[None], observation)
            return self.q_values(self.model.online(params, key), batch)[0]

        keys = jax.random.split(key, 1 + len(observed.first))  # each env has noise of its own
        q = jax.vmap(noisy_q)(keys[1:], observation)
        if not self.options.noisy_only:
            return explore(self.options, q, observed, hyper, keys[0], warming_up)
        action = epsilon_greedy(keys[0], q, jnp.float32(warming_up), legal_actions(observation))
        return Choice(action, state_value(q, observation))


def _sampler(options: ReplayQ, task: Task) -> Transitions:
    """A round is the largest even share of one step's updates, up to `updates_per_round`."""
    due = max(1, math.floor(options.updates_per_row(task)))
    updates = max(n for n in range(1, options.updates_per_round + 1) if due % n == 0)

    def beta(hyper: Hyper) -> Array:
        if "priority_beta" in options.schedules():
            return hyper.priority_beta
        return optax.linear_schedule(hyper.priority_beta, 1.0, task.total_steps)(hyper.step)

    sampler = options.sampler(task, updates)
    return replace(sampler, priority_beta=beta) if options.prioritized else sampler
