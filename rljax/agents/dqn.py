"""Deep Q-learning (Mnih et al., 2015)."""

from functools import partial
from typing import Annotated, Any

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.bound import Bound
from rljax.learning.families.atoms import HL_GAUSS, HLGaussOptions
from rljax.learning.families.munchausen import MunchausenOptions
from rljax.learning.families.q_replay import ReplayQAgent
from rljax.learning.families.q_values import q_loss
from rljax.learning.objective import Loss
from rljax.learning.options.marks import of_loss
from rljax.learning.state import Report, State, Task
from rljax.options import Positive
from rljax.replay import Transition


class DQN(HLGaussOptions, MunchausenOptions):
    """Q-learning from replay, with a target network."""

    name = "dqn"

    huber_delta: Annotated[Positive | None, of_loss(), HL_GAUSS] = 1.0
    """Errors beyond this count linearly. none gives the squared error."""

    def build(self, task: Task) -> DQNAgent:
        if self.hl_gauss and self.munchausen:
            raise UsageError("hl_gauss and munchausen cannot be combined. Turn one of them off.")
        return DQNAgent(self, task)


class DQNAgent(ReplayQAgent):
    options: DQN

    def __init__(self, options: DQN, task: Task) -> None:
        super().__init__(options, task, options.q_network(task.spec))

    def q_values(self, network: Bound, observation: Any) -> Array:
        return self.options.mean_of(network(observation))

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target, online = self.model.target(state, keys[0]), self.model.online(state.params, keys[1])
        targets = {"next_q": self.q_values(target, batch.next_observation)}
        if self.options.munchausen:
            if not self.options.munchausen_online:
                targets["target_q"] = self.q_values(target, batch.observation)
        elif self.options.double:
            targets["next_online_q"] = self.q_values(online, batch.next_observation)
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        options, known = self.options, targets | batch.outcome()

        def loss(online: Bound) -> Loss:
            output = online(batch.observation)
            q = options.mean_of(output)
            td_loss = partial(losses.dqn, q=q, **known)
            if options.munchausen:
                arguments = {"target_q": q} | known | options.munchausen_arguments(batch, hyper)
                td_loss = partial(losses.munchausen_dqn, q=q, **arguments)
            if options.hl_gauss:
                sigma = hyper.hl_gauss_sigma
                each = losses.hl_gauss_dqn(logits=output, atoms=options.atoms, sigma=sigma, **known)
            else:
                each = td_loss(huber_delta=options.huber_delta)
            absolute_error = jnp.sqrt(2 * td_loss(huber_delta=None))
            return q_loss(each, q, absolute_error, batch)._replace(priority=absolute_error)

        return self.model.descend(state, loss, batch, hyper, key, noise_key=key)

    def finish(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        period, updates = self.options.target_update_period, self.sampler.cadence.updates
        return self.model.follow_every(state, period, hyper.tau, hyper.round, updates), Report()
