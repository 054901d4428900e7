"""What agents that act on Q-values share."""

from collections.abc import Callable
from typing import Any

import optax
from jax import Array

from rljax import losses
from rljax.agents.agent import AgentOptions, Metrics, Task
from rljax.agents.architecture import require_actions, torso_arguments
from rljax.envs import DiscreteActions
from rljax.networks import QNetwork
from rljax.options import Count, Positive, Proportion


class QOptions(AgentOptions):
    epsilon_start: Proportion = 1.0
    """Chance of a random action at the first step."""
    epsilon_end: Proportion = 0.05
    """Chance of a random action from epsilon_steps on."""
    epsilon_steps: Count = 10_000
    """Env steps over which that chance falls linearly."""
    huber_delta: Positive | None = 1.0
    """Errors beyond this count linearly. none gives the squared error."""
    dueling: bool = False
    """Learn a state value and advantages apart (Wang et al., 2016)."""

    def q_network(self, task: Task) -> QNetwork:
        return QNetwork(
            hidden_sizes=self.hidden_sizes,
            num_actions=require_actions(self, task.spec, DiscreteActions).count,
            dueling=self.dueling,
            **torso_arguments(self, task.spec),
        )

    def epsilon(self, step: Array) -> Any:
        return optax.linear_schedule(self.epsilon_start, self.epsilon_end, self.epsilon_steps)(step)

    def td_loss(self, error: Array, q: Array, valid: Array) -> tuple[Array, Metrics]:
        """The mean loss of the valid TD errors, and the mean value of their states."""
        delta = self.huber_delta
        loss = losses.l2_loss(error) if delta is None else losses.huber_loss(error, delta)
        return losses.masked_mean(loss, valid), {"value": losses.masked_mean(q.max(-1), valid)}


def greedy_policy_and_value(q_values: Callable[[Any, Array], Array]) -> tuple[Callable, Callable]:
    return (
        lambda params, observation: q_values(params, observation).argmax(-1),
        lambda params, observation: q_values(params, observation).max(-1),
    )
