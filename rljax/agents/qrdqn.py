"""Quantile-regression DQN (Dabney et al., 2018)."""

from typing import Annotated, Any

from chex import PRNGKey
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.hyper import Hyper
from rljax.learning.bound import Bound
from rljax.learning.families.q_network import q_network
from rljax.learning.families.q_replay import ReplayQ, ReplayQAgent
from rljax.learning.families.q_values import q_loss, td_error
from rljax.learning.objective import Loss
from rljax.learning.options.marks import of_loss
from rljax.learning.state import Report, State, Task
from rljax.networks import QuantileHead
from rljax.options import Count, Positive
from rljax.replay import Transition

Quantiles = Annotated[Count, Field(le=4_096)]


class QRDQN(ReplayQ):
    """DQN that learns evenly spaced quantiles of each action's return."""

    name = "qrdqn"

    num_quantiles: Quantiles = 200
    """Quantiles of each action's return."""
    huber_delta: Annotated[Positive | None, of_loss()] = 1.0
    """Errors within this count by their square. none gives the plain quantile loss."""

    def build(self, task: Task) -> QRDQNAgent:
        return QRDQNAgent(self, task)


class QRDQNAgent(ReplayQAgent):
    options: QRDQN

    def __init__(self, options: QRDQN, task: Task) -> None:
        network = q_network(options, task.spec, QuantileHead, num_quantiles=options.num_quantiles)
        super().__init__(options, task, network)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return network(observation).mean(1)

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target, online = self.model.target(state, keys[0]), self.model.online(state.params, keys[1])
        targets = {"next_quantiles": target(batch.next_observation)}
        if self.options.double:
            targets["next_online_quantiles"] = online(batch.next_observation)
        return state, targets

    def update(
        self, state: State, batch: Transition, targets: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        def loss(online: Bound) -> Loss:
            quantiles = online(batch.observation)
            each = losses.qrdqn(
                quantiles=quantiles,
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
