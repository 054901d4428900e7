"""What agents that act on Q-values share."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.exploration import epsilon_greedy, greedy, softmax
from rljax.learning.agent_options import AgentOptions
from rljax.losses.actions import best_value
from rljax.options import Count, Positive, Proportion
from rljax.replay import legal_actions

_EPSILON = "epsilon_start", "epsilon_end", "epsilon_steps"


class QOptions(AgentOptions):
    traced: ClassVar[tuple[str, ...]] = (
        *AgentOptions.traced,
        "epsilon_start",
        "epsilon_end",
        "temperature",
    )
    replaceable: ClassVar[tuple[str, ...]] = ("network", "optimizer", "loss")
    obeys_masks = True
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

    def when_warm(self) -> dict[str, Any]:
        return {"epsilon_start": self.epsilon_end}

    def check_masks(self, spec: EnvSpec) -> None:
        loss = self.custom_loss()
        if spec.mask and loss and not loss.wanted & {"standard", "returns", "next_legal"}:
            raise UsageError(
                f"{spec.name} has an action_mask, which the targets of {loss.label} would ignore. "
                "Ask for the input `next_legal` and use it, or turn action_mask off."
            )

    def explore(
        self, key: Array, q: Array, legal: Array | None, step: Array, at_random: ArrayLike = False
    ) -> Array:
        if self.exploration == "softmax":
            return softmax(key, jnp.where(at_random, 0, q), self.temperature, legal)
        epsilon = optax.linear_schedule(self.epsilon_start, self.epsilon_end, self.epsilon_steps)
        return epsilon_greedy(key, q, jnp.where(at_random, 1.0, epsilon(step)), legal)


def state_value(q: Array, observation: Any) -> Array:
    """That of the best legal action."""
    return best_value(q, legal_actions(observation))


def greedy_policy_and_value(q_values: Callable[[Any, Any], Array]) -> tuple[Callable, Callable]:
    return (
        lambda params, observation: greedy(
            q_values(params, observation), legal_actions(observation)
        ),
        lambda params, observation: state_value(q_values(params, observation), observation),
    )
