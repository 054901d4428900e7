"""What agents that act on Q-values share."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from rljax.agents.agent_options import AgentOptions
from rljax.exploration import epsilon_greedy, softmax
from rljax.options import Count, Positive, Proportion

_EPSILON = "epsilon_start", "epsilon_end", "epsilon_steps"


class QOptions(AgentOptions):
    traced: ClassVar[tuple[str, ...]] = (
        *AgentOptions.traced,
        "epsilon_start",
        "epsilon_end",
        "temperature",
    )
    replaceable: ClassVar[tuple[str, ...]] = ("network", "optimizer", "loss")
    of_exploration: ClassVar[tuple[str, ...]] = ("exploration", *_EPSILON, "temperature")

    exploration: Literal["epsilon-greedy", "softmax"] = "epsilon-greedy"
    """Sometimes act at random, or always in proportion to exp(Q / temperature)."""
    epsilon_start: Proportion = 1.0
    """Chance of a random action at the first step."""
    epsilon_end: Proportion = 0.05
    """Chance of a random action from epsilon_steps on."""
    epsilon_steps: Count = 10_000
    """Env steps over which that chance falls linearly."""
    temperature: Positive = 0.1
    """Of softmax exploration, in units of return."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"exploration": "epsilon-greedy"}

    def idle(self) -> dict[str, str]:
        if self.exploration == "softmax":
            return super().idle() | dict.fromkeys(_EPSILON, "with softmax exploration")
        return super().idle() | {"temperature": "unless exploration is softmax"}

    def explore(self, key: Array, q: Array, step: Array, at_random: ArrayLike = False) -> Array:
        if self.exploration == "softmax":
            return softmax(key, jnp.where(at_random, 0, q), self.temperature)
        epsilon = optax.linear_schedule(self.epsilon_start, self.epsilon_end, self.epsilon_steps)
        return epsilon_greedy(key, q, jnp.where(at_random, 1.0, epsilon(step)))


def greedy_policy_and_value(q_values: Callable[[Any, Array], Array]) -> tuple[Callable, Callable]:
    return (
        lambda params, observation: q_values(params, observation).argmax(-1),
        lambda params, observation: q_values(params, observation).max(-1),
    )
