"""What agents that act on Q-values share."""

from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.errors import UsageError
from rljax.exploration import epsilon_greedy, greedy, softmax
from rljax.hyper import Hyper
from rljax.learning.agent import Choice
from rljax.learning.options.agent_options import ALL_PARTS, AgentOptions
from rljax.learning.options.marks import DEFINING, Traced, unused
from rljax.learning.state import Task
from rljax.losses.actions import best_value
from rljax.options import Count, Positive, Proportion
from rljax.replay import legal_actions

_NOISY = unused("while noisy does the exploring", lambda options: getattr(options, "noisy", False))
_SOFTMAX = unused("with softmax exploration", lambda options: options.exploration == "softmax")
_EPSILON = unused("unless exploration is softmax", lambda options: options.exploration != "softmax")


class QOptions(AgentOptions):
    """The options of an agent that acts on Q-values."""

    replaceable: ClassVar[tuple[str, ...]] = ALL_PARTS
    obeys_masks = True

    exploration: Annotated[Literal["epsilon-greedy", "softmax"], DEFINING, _NOISY] = (
        "epsilon-greedy"
    )
    """Sometimes act at random, or always in proportion to exp(Q / temperature)."""
    epsilon_start: Annotated[Traced[Proportion], _SOFTMAX, _NOISY] = 1.0
    """Chance of a random action at the first step."""
    epsilon_end: Annotated[Traced[Proportion], _SOFTMAX, _NOISY] = 0.05
    """Chance of a random action from epsilon_steps on."""
    epsilon_steps: Annotated[Count, _SOFTMAX, _NOISY] = 10_000
    """Env steps over which that chance falls linearly."""
    temperature: Annotated[Traced[Positive], _EPSILON, _NOISY] = 0.1
    """Of softmax exploration, in units of return."""

    def when_warm(self) -> dict[str, Any]:
        return {"epsilon_start": self.epsilon_end}

    def check(self, task: Task) -> None:
        super().check(task)
        loss, spec = self.custom_loss(), task.spec
        if spec.mask and loss and not loss.wanted & {"standard", "returns", "next_legal"}:
            raise UsageError(
                f"{spec.name} has an action_mask, which the targets of {loss.label} would ignore. "
                "Ask for the input `next_legal` and use it, or turn action_mask off."
            )


def explore(
    options: QOptions,
    q: Array,
    observation: Any,
    hyper: Hyper,
    key: PRNGKey,
    at_random: ArrayLike = False,
) -> Array:
    legal = legal_actions(observation)
    if options.exploration == "softmax":
        return softmax(key, jnp.where(at_random, 0, q), hyper.temperature, legal)
    epsilon = optax.linear_schedule(hyper.epsilon_start, hyper.epsilon_end, options.epsilon_steps)
    return epsilon_greedy(key, q, jnp.where(at_random, 1.0, epsilon(hyper.step)), legal)


def state_value(q: Array, observation: Any) -> Array:
    """That of the best legal action."""
    return best_value(q, legal_actions(observation))


def best_choice(q: Array, observation: Any) -> Choice:
    return Choice(greedy(q, legal_actions(observation)), state_value(q, observation))
