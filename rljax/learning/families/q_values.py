"""What agents that act on Q-values share."""

from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax import losses
from rljax.errors import UsageError
from rljax.exploration import epsilon_greedy, epsilon_z_greedy, greedy, softmax
from rljax.hyper import Hyper
from rljax.learning.agent import Choice, Observed
from rljax.learning.diagnostics import of_q_values
from rljax.learning.families.memory import MemoryOptions
from rljax.learning.objective import Loss
from rljax.learning.options.agent_options import ALL_PARTS, AgentOptions
from rljax.learning.options.marks import DEFINING, Traced, needs, unused
from rljax.learning.state import Task
from rljax.losses.actions import best_value
from rljax.options import Count, Positive, Proportion, SmallCount
from rljax.replay import Transition, legal_actions

_NOISY = unused("while noisy does the exploring", lambda options: options.explores_by_noise_alone)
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
    epsilon_hold: Annotated[SmallCount, DEFINING, _SOFTMAX, _NOISY] = 1
    """Hold a random action for up to so many steps, most often few (Dabney et al., 2021)."""
    temperature: Annotated[Traced[Positive], _EPSILON, _NOISY] = 0.1
    """Of softmax exploration, in the units of the rewards that are learned from."""

    @property
    def explores_by_noise_alone(self) -> bool:
        """Whether noisy layers take the place of `exploration`."""
        return False

    @property
    def carry_size(self) -> int:
        """An env that holds random actions carries one, and the steps for which it still will."""
        return 2 if self.epsilon_hold > 1 and "epsilon_hold" not in self.unused() else 0

    def epsilon(self, hyper: Hyper) -> Array:
        """The chance of a random action at the step of `hyper`."""
        schedule = optax.linear_schedule(hyper.epsilon_start, hyper.epsilon_end, self.epsilon_steps)
        return schedule(hyper.step)

    def diagnostics_at(self, task: Task, hyper: Hyper) -> dict[str, Array]:
        own = {} if "epsilon_end" in self.unused() else {"epsilon": self.epsilon(hyper)}
        return super().diagnostics_at(task, hyper) | own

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


class DeepQOptions(MemoryOptions, QOptions):
    """The options of an agent whose Q-values come from a network."""

    dueling: Annotated[bool, DEFINING] = False
    """Learn a state value and advantages apart (Wang et al., 2016)."""
    separate_streams: Annotated[bool, DEFINING, needs("dueling")] = False
    """Give the value and the advantages each a last hidden layer of its own."""

    @property
    def noise(self) -> float | None:
        """The `sigma` of the dense layers, or None if they are not noisy."""
        return None


def explore(
    options: QOptions,
    q: Array,
    observed: Observed,
    hyper: Hyper,
    key: PRNGKey,
    at_random: ArrayLike = False,
) -> Choice:
    legal, value = legal_actions(observed.observation), state_value(q, observed.observation)
    if options.exploration == "softmax":
        return Choice(softmax(key, jnp.where(at_random, 0, q), hyper.temperature, legal), value)
    epsilon = jnp.where(at_random, 1.0, options.epsilon(hyper))
    if not options.carry_size:
        return Choice(epsilon_greedy(key, q, epsilon, legal), value)
    held = jnp.where(observed.first[:, None], 0, observed.carry)
    action, held = epsilon_z_greedy(key, q, epsilon, held, options.epsilon_hold, legal)
    return Choice(action, value, held)


def q_loss(each: Array, q: Array, error: Array, batch: Transition) -> Loss:
    """The loss `each`, with what Q-learning logs of a batch's values `q` and TD errors."""
    value = state_value(q, batch.observation)
    return Loss(each, {"value": value}, diagnostics=of_q_values(value, error, batch.weight))


def td_error(q: Array, next_q: Array, batch: Transition) -> Array:
    """That of plain Q-learning."""
    later = state_value(next_q, batch.next_observation)
    return losses.td_learning(losses.select(q, batch.action), batch.reward, batch.discount, later)


def state_value(q: Array, observation: Any) -> Array:
    """That of the best legal action."""
    return best_value(q, legal_actions(observation))


def best_choice(q: Array, observation: Any) -> Choice:
    return Choice(greedy(q, legal_actions(observation)), state_value(q, observation))
