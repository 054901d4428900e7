"""Deep Q-learning (Mnih et al., 2015)."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.envs import DiscreteActions
from rljax.hyper import Hyper
from rljax.learning.architecture import require_actions, torso
from rljax.learning.bound import Bound
from rljax.learning.families.q_replay import ReplayQ, ReplayQAgent
from rljax.learning.families.q_values import q_loss
from rljax.learning.objective import Loss
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss, unused
from rljax.learning.state import Report, State, Task
from rljax.networks import Network, QHead
from rljax.options import Positive, Proportion
from rljax.replay import Transition, legal_actions

_SOFT = unused("with munchausen, whose target chooses no action", lambda o: o.munchausen)


class DQN(ReplayQ):
    """Q-learning from replay, with a target network."""

    name = "dqn"

    double: Annotated[bool, _SOFT] = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    huber_delta: Annotated[Positive | None, of_loss()] = 1.0
    """Errors beyond this count linearly. none gives the squared error."""
    munchausen: Annotated[bool, DEFINING, of_loss()] = False
    """Add the action's scaled log-probability to a soft target (Vieillard et al., 2020)."""
    munchausen_alpha: Annotated[Traced[Proportion], of_loss(), needs("munchausen")] = 0.9
    """Weight of that log-probability."""
    munchausen_temperature: Annotated[Traced[Positive], of_loss(), needs("munchausen")] = 0.03
    """Temperature of the policy and of the soft maximum in that target."""

    def build(self, task: Task) -> DQNAgent:
        return DQNAgent(self, task)

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Munchausen's log-probability is clipped at -1, and no entropy passes 20 nats."""
        bonus = self.extremes("munchausen_alpha", task)[1]
        bonus += 20 * self.extremes("munchausen_temperature", task)[1]
        return super().unearned_value(task, horizon, metrics) + self.munchausen * horizon * bonus


class DQNAgent(ReplayQAgent):
    options: DQN

    def __init__(self, options: DQN, task: Task) -> None:
        actions = require_actions(options, task.spec, DiscreteActions)
        head = QHead(actions.count, options.dueling, options.noise)
        network = Network(torso(options, task.spec, noise=options.noise), head)
        super().__init__(options, task, network)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return network(observation)

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target, online = self.model.target(state, keys[0]), self.model.online(state.params, keys[1])
        targets = {"next_q": target(batch.next_observation)}
        if self.options.munchausen:
            targets["target_q"] = target(batch.observation)
        elif self.options.double:
            targets["next_online_q"] = online(batch.next_observation)
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        td_loss = partial(losses.dqn, **targets, **batch.outcome())
        if self.options.munchausen:
            td_loss = partial(
                losses.munchausen_dqn,
                **td_loss.keywords,
                legal=legal_actions(batch.observation),
                alpha=hyper.munchausen_alpha,
                temperature=jnp.maximum(hyper.munchausen_temperature, 1e-12),  # if it fades out
            )

        def loss(online: Bound) -> Loss:
            q = online(batch.observation)
            each = td_loss(q=q, huber_delta=self.options.huber_delta)
            absolute_error = jnp.sqrt(2 * td_loss(q=q, huber_delta=None))
            return q_loss(each, q, absolute_error, batch)._replace(priority=absolute_error)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
