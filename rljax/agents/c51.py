"""Categorical DQN (Bellemare et al., 2017), and Rainbow (Hessel et al., 2018)."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from chex import PRNGKey
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.envs import DiscreteActions
from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.architecture import require_actions, torso
from rljax.learning.bound import Bound
from rljax.learning.families.q_replay import ReplayQ, ReplayQAgent
from rljax.learning.families.q_values import q_loss, td_error
from rljax.learning.families.replay_options import Steps
from rljax.learning.objective import Loss
from rljax.learning.options.marks import Scheduled
from rljax.learning.reward_units import LARGEST_RETURN
from rljax.learning.state import Report, State, Task
from rljax.networks import CategoricalHead, Network
from rljax.options import Count, Real
from rljax.replay import Transition


class C51(ReplayQ):
    """DQN that learns each action's distribution of returns, on evenly spaced atoms."""

    name = "c51"

    num_atoms: Annotated[Count, Field(ge=2, le=4_096)] = 51
    """Returns that the distribution can take."""
    v_min: Real = -10.0
    """The lowest of them. Returns beyond count as it. Set alone, it ends normalize_rewards."""
    v_max: Real = 10.0
    """The highest of them."""

    def build(self, task: Task) -> C51Agent:
        return C51Agent(self, task)

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A range that the user gives is in the env's units, unless they ask for others."""
        implied = super().implied_by(given)
        if given.keys() & {"v_min", "v_max"}:
            return implied | {"normalize_rewards": False}
        if self.normalize_rewards:  # with room for returns that are larger than any so far
            return implied | {"v_min": -1.2 * LARGEST_RETURN, "v_max": 1.2 * LARGEST_RETURN}
        return implied

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Values begin in the middle of the atoms."""
        return super().unearned_value(task, horizon, metrics) + abs(self.v_min + self.v_max) / 2


class Rainbow(C51):
    """C51 with double Q-learning, dueling, priorities, noisy layers and n-step returns."""

    name = "rainbow"

    double: bool = True
    """Let the online network choose the action that a target values."""
    dueling: bool = True
    """Learn a state value and advantages apart."""
    prioritized: bool = True
    """Replay transitions more often the worse they fit."""
    noisy: bool = True
    """Explore through learned noise on the dense layers' weights."""
    n_step: Scheduled[Steps] = 3
    """Rewards that a target sums before it bootstraps."""


class C51Agent(ReplayQAgent):
    options: C51

    def __init__(self, options: C51, task: Task) -> None:
        actions = require_actions(options, task.spec, DiscreteActions)
        if options.v_min >= options.v_max:
            raise UsageError(f"v_min {options.v_min} should be below v_max {options.v_max}.")
        self.atoms: Any = np.linspace(options.v_min, options.v_max, options.num_atoms, dtype="f4")
        head = CategoricalHead(actions.count, options.dueling, options.noise, options.num_atoms)
        network = Network(torso(options, task.spec, noise=options.noise), head)
        super().__init__(options, task, network)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return losses.categorical_mean(self.atoms, network(observation))

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target, online = self.model.target(state, keys[0]), self.model.online(state.params, keys[1])
        targets = {"next_logits": target(batch.next_observation)}
        if self.options.double:
            targets["next_online_logits"] = online(batch.next_observation)
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        def loss(online: Bound) -> Loss:
            logits = online(batch.observation)
            each = losses.c51(logits=logits, atoms=self.atoms, **targets, **batch.outcome())
            q = losses.categorical_mean(self.atoms, logits)
            next_q = losses.categorical_mean(self.atoms, targets["next_logits"])
            return q_loss(each, q, td_error(q, next_q, batch), batch)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
