"""Deep Q-learning (Mnih et al., 2015)."""

from collections.abc import Mapping
from typing import Any

from jax import Array

from rljax import losses
from rljax.learning.agent import Task
from rljax.learning.families.q_replay import ReplayQ
from rljax.learning.objective import Bound
from rljax.networks import QHead
from rljax.options import Positive, Proportion
from rljax.replay import Transition, legal_actions

_MUNCHAUSEN = "munchausen_alpha", "munchausen_temperature"


class DQN(ReplayQ):
    """Q-learning from replay, with a target network."""

    name = "dqn"
    traced = (*ReplayQ.traced, *_MUNCHAUSEN)
    of_loss = ("double", "huber_delta", "munchausen", *_MUNCHAUSEN)

    huber_delta: Positive | None = 1.0
    """Errors beyond this count linearly. none gives the squared error."""
    munchausen: bool = False
    """Add the action's scaled log-probability to a soft target (Vieillard et al., 2020)."""
    munchausen_alpha: Proportion = 0.9
    """Weight of that log-probability."""
    munchausen_temperature: Positive = 0.03
    """Temperature of the policy and of the soft maximum in that target."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"munchausen": False}

    def idle(self) -> dict[str, str]:
        if self.munchausen:
            return super().idle() | {"double": "with munchausen, whose target chooses no action"}
        return super().idle() | dict.fromkeys(_MUNCHAUSEN, "unless munchausen is on")

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Munchausen's log-probability is clipped at -1, and no entropy passes 20 nats."""
        bonus = self.munchausen_alpha + 20 * self.munchausen_temperature
        return horizon * bonus if self.munchausen else 0.0

    def head(self, num_actions: int) -> QHead:
        return QHead(num_actions, self.dueling, self.noise)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return network(observation)

    def targets(self, online: Bound, target: Bound, batch: Transition) -> Any:
        if self.munchausen:
            return target(batch.next_observation), target(batch.observation)
        return super().targets(online, target, batch)

    def standard_loss(
        self, online: Bound, batch: Transition, targets: Any
    ) -> tuple[Array, Array, Array]:
        q, (next_q, other_q) = online(batch.observation), targets
        step = q, batch.action, batch.reward, batch.discount, next_q
        legal, next_legal = legal_actions(batch.observation), legal_actions(batch.next_observation)
        if self.munchausen:
            settings = self.munchausen_temperature, self.munchausen_alpha
            error = losses.munchausen_q_learning(
                *step, other_q, *settings, legal_tm1=legal, legal_t=next_legal
            )
        elif self.double:
            error = losses.double_q_learning(*step, other_q, legal_t=next_legal)
        else:
            error = losses.q_learning(*step, legal_t=next_legal)
        return losses.error_loss(error, self.huber_delta), error, q
