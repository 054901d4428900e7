"""Categorical DQN (Bellemare et al., 2017), and Rainbow (Hessel et al., 2018)."""

from typing import Any

from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.hyper import Hyper
from rljax.learning.bound import Bound
from rljax.learning.families.atoms import AtomOptions
from rljax.learning.families.q_network import q_network
from rljax.learning.families.q_replay import ReplayQ, ReplayQAgent
from rljax.learning.families.q_values import q_loss, td_error
from rljax.learning.families.replay_options import Steps
from rljax.learning.objective import Loss
from rljax.learning.options.marks import Scheduled
from rljax.learning.state import Report, State, Task
from rljax.networks import CategoricalHead
from rljax.replay import Transition


class C51(AtomOptions, ReplayQ):
    """DQN that learns each action's distribution of returns, on evenly spaced atoms."""

    name = "c51"

    def build(self, task: Task) -> C51Agent:
        return C51Agent(self, task)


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
        network = q_network(options, task.spec, CategoricalHead, num_atoms=options.num_atoms)
        super().__init__(options, task, network)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return self.options.mean_of(network(observation))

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
            each = losses.c51(logits=logits, atoms=self.options.atoms, **targets, **batch.outcome())
            q, next_q = self.options.mean_of(logits), self.options.mean_of(targets["next_logits"])
            return q_loss(each, q, td_error(q, next_q, batch), batch)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
