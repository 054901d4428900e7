"""Implicit quantile networks (Dabney et al., 2018)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rljax import losses
from rljax.agents.qrdqn import Quantiles
from rljax.envs import DiscreteActions
from rljax.learning.agent import Task
from rljax.learning.architecture import AFTER_CUSTOM_NETWORK, dense_layers, require_actions, torso
from rljax.learning.families.q_replay import ReplayQ
from rljax.learning.objective import Bound
from rljax.networks import ImplicitQuantileHead, Network
from rljax.options import Positive
from rljax.replay import Transition


class IQN(ReplayQ):
    """DQN that learns any quantile of each action's return, at fractions drawn at random."""

    name = "iqn"
    of_loss = ("double", "huber_delta", "num_quantiles")

    num_quantiles: Quantiles = 64
    """Fractions drawn for each prediction, and again for each target."""
    policy_quantiles: Quantiles = 32
    """Evenly spaced fractions whose mean is an action's value when acting."""
    huber_delta: Positive | None = 1.0
    """Errors within this count by their square. none gives the plain quantile loss."""

    def head(self, num_actions: int) -> ImplicitQuantileHead:
        return ImplicitQuantileHead(num_actions, self.dueling, self.noise)

    def q_network(self, task: Task) -> Network:
        """The fractions join before the last hidden layer."""
        head = self.head(require_actions(self, task.spec, DiscreteActions).count)
        sizes = self.hidden_sizes if self.network is None else AFTER_CUSTOM_NETWORK
        last = dense_layers(self, task.spec, sizes[-1:], self.noise)
        return Network(torso(self, task.spec, sizes[:-1], self.noise), head.clone(hidden=last))

    def init_params(self, network: Network, key: Array, observation: Any) -> Any:
        return network.init(key, observation, jnp.zeros((1, 1)))

    def q_values(self, network: Bound, observation: Any) -> Array:
        midpoints = (jnp.arange(self.policy_quantiles) + 0.5) / self.policy_quantiles
        return network(observation, midpoints[None]).mean(1)

    def targets(self, online: Bound, target: Bound, batch: Transition) -> Any:
        later, fractions = batch.next_observation, self._fractions(target, batch)
        chooser = self.q_values(online, later)[:, None] if self.double else None
        return target(later, fractions), chooser

    def standard_loss(
        self, online: Bound, batch: Transition, targets: Any
    ) -> tuple[Array, Array, Array]:
        fractions = self._fractions(online, batch)
        quantiles = online(batch.observation, fractions)
        loss = losses.iqn(
            quantiles=quantiles,
            fractions=fractions,
            next_quantiles=targets[0],
            next_online_quantiles=targets[1],
            huber_param=self.huber_delta or 0.0,
            **batch.outcome(),
        )
        return loss, loss, quantiles.mean(1)

    def _fractions(self, network: Bound, batch: Transition) -> Array:
        assert network.key is not None
        return jax.random.uniform(network.key, (len(batch.action), self.num_quantiles))
