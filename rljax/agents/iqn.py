"""Implicit quantile networks (Dabney et al., 2018)."""

from functools import partial
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.agents.qrdqn import Quantiles
from rljax.hyper import Hyper
from rljax.learning.bound import Bound
from rljax.learning.families.munchausen import MunchausenOptions
from rljax.learning.families.q_network import q_network
from rljax.learning.families.q_replay import ReplayQAgent
from rljax.learning.families.q_values import q_loss, td_error
from rljax.learning.objective import Loss
from rljax.learning.options.marks import of_loss
from rljax.learning.state import Report, State, Task
from rljax.networks import ImplicitQuantileHead
from rljax.options import Positive
from rljax.replay import Transition


class IQN(MunchausenOptions):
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
        network = q_network(options, task.spec, ImplicitQuantileHead)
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
        if self.options.munchausen:
            if not self.options.munchausen_online:
                targets["target_q"] = self.q_values(target, batch.observation)
        elif self.options.double:
            next_online_q = self.q_values(online, batch.next_observation)
            targets["next_online_quantiles"] = next_online_q[:, None]
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        options, fractions = self.options, self.draw_fractions(batch, key)
        known, huber_param = targets | batch.outcome(), options.huber_delta or 0.0

        def loss(online: Bound) -> Loss:
            quantiles = online(batch.observation, fractions)
            q, next_q = quantiles.mean(1), targets["next_quantiles"].mean(1)
            quantile_loss, priority = partial(losses.iqn, quantiles=quantiles, **known), None
            if options.munchausen:
                arguments = {"target_q": q} | known | options.munchausen_arguments(batch, hyper)
                quantile_loss = partial(losses.munchausen_iqn, quantiles=quantiles, **arguments)
                # BTR's priority is the absolute error of all pairs, which is twice a median's loss.
                medians = jnp.full_like(fractions, 0.5)
                priority = 2 * quantile_loss(fractions=medians, huber_param=0.0)
            each = quantile_loss(fractions=fractions, huber_param=huber_param)
            return q_loss(each, q, td_error(q, next_q, batch), batch)._replace(priority=priority)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
