"""What agents that act on Q-values share."""

from collections.abc import Callable
from typing import Any

import optax
from jax import Array

from rljax.agents.agent import Task
from rljax.agents.agent_options import AgentOptions
from rljax.agents.architecture import require_actions, torso
from rljax.envs import DiscreteActions
from rljax.networks import Network, QHead
from rljax.options import Count, Positive, Proportion


class QOptions(AgentOptions):
    replaceable = ("network", "optimizer", "loss")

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

    def q_network(self, task: Task) -> Network:
        actions = require_actions(self, task.spec, DiscreteActions)
        return Network(torso(self, task.spec), QHead(actions.count, self.dueling))

    def epsilon(self, step: Array) -> Any:
        return optax.linear_schedule(self.epsilon_start, self.epsilon_end, self.epsilon_steps)(step)


def greedy_policy_and_value(q_values: Callable[[Any, Array], Array]) -> tuple[Callable, Callable]:
    return (
        lambda params, observation: q_values(params, observation).argmax(-1),
        lambda params, observation: q_values(params, observation).max(-1),
    )
