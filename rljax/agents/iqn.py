"""Implicit quantile networks (Dabney et al., 2018)."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.agents.qrdqn import Quantiles
from rljax.envs import DiscreteActions
from rljax.hyper import Hyper
from rljax.learning.architecture import AFTER_CUSTOM_NETWORK, dense_layers, require_actions, torso
from rljax.learning.bound import Bound
from rljax.learning.families.q_replay import ReplayQ, ReplayQAgent
from rljax.learning.families.q_values import q_loss, td_error
from rljax.learning.objective import Loss
from rljax.learning.options.marks import of_loss
from rljax.learning.state import Report, State, Task
from rljax.networks import ImplicitQuantileHead, Network
from rljax.options import Positive
from rljax.replay import Transition


class IQN(ReplayQ):
    """DQN that learns any quantile of each action's return, at fractions drawn at random."""

    name = "iqn"

    num_quantiles: Annotated[Quantiles, of_loss()] = 64
    """Fractions drawn for each prediction, and again for each target."""
    policy_quantiles: Quantiles = 32
    """Evenly spaced fractions whose mean is an action's value when acting."""
    huber_delta: Annotated[Positive | None, of_loss()] = 1.0
    """Errors within this count by their square. none gives the plain quantile loss."""

    def build(self, task: Task) -> IQNAgent:
        return IQNAgent(self, task)


class IQNAgent(ReplayQAgent):
    options: IQN

    def __init__(self, options: IQN, task: Task) -> None:
        """The fractions join before the last hidden layer."""
        actions, noise = require_actions(options, task.spec, DiscreteActions), options.noise
        sizes = options.hidden_sizes if options.network is None else AFTER_CUSTOM_NETWORK
        last = dense_layers(options, task.spec, sizes[-1:], noise)
        head = ImplicitQuantileHead(actions.count, options.dueling, noise, last)
        network = Network(torso(options, task.spec, sizes[:-1], noise), head)
        super().__init__(options, task, network, np.zeros((1, 1), np.float32))

    def q_values(self, network: Bound, observation: Any) -> Array:
        count = self.options.policy_quantiles
        return network(observation, (jnp.arange(count)[None] + 0.5) / count).mean(1)

    def draw_fractions(self, batch: Transition, key: PRNGKey) -> Array:
        return jax.random.uniform(key, (len(batch.action), self.options.num_quantiles))

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target, online = self.model.target(state, keys[0]), self.model.online(state.params, keys[1])
        fractions = self.draw_fractions(batch, keys[0])
        targets = {"next_quantiles": target(batch.next_observation, fractions)}
        if self.options.double:
            targets["next_online_quantiles"] = self.q_values(online, batch.next_observation)[
                :, None
            ]
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        fractions = self.draw_fractions(batch, key)

        def loss(online: Bound) -> Loss:
            quantiles = online(batch.observation, fractions)
            each = losses.iqn(
                quantiles=quantiles,
                fractions=fractions,
                huber_param=self.options.huber_delta or 0.0,
                **targets,
                **batch.outcome(),
            )
            q, next_q = quantiles.mean(1), targets["next_quantiles"].mean(1)
            return q_loss(each, q, td_error(q, next_q, batch), batch)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
