"""Quantile-regression DQN (Dabney et al., 2018)."""

from typing import Annotated, Any

from jax import Array
from pydantic import Field

from rljax import losses
from rljax.learning.families.q_replay import ReplayQ
from rljax.learning.objective import Bound
from rljax.networks import QuantileHead
from rljax.options import Count, Positive
from rljax.replay import Transition

Quantiles = Annotated[Count, Field(le=4_096)]


class QRDQN(ReplayQ):
    """DQN that learns evenly spaced quantiles of each action's return."""

    name = "qrdqn"
    of_loss = ("double", "huber_delta")

    num_quantiles: Quantiles = 200
    """Quantiles of each action's return."""
    huber_delta: Positive | None = 1.0
    """Errors within this count by their square. none gives the plain quantile loss."""

    def head(self, num_actions: int) -> QuantileHead:
        return QuantileHead(num_actions, self.dueling, self.noise, self.num_quantiles)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return network(observation).mean(1)

    def standard_loss(
        self, online: Bound, batch: Transition, targets: Any
    ) -> tuple[Array, Array, Array]:
        quantiles = online(batch.observation)
        loss = losses.qrdqn(
            quantiles=quantiles,
            next_quantiles=targets[0],
            next_online_quantiles=targets[1],
            huber_param=self.huber_delta or 0.0,
            **batch.outcome(),
        )
        return loss, loss, quantiles.mean(1)
