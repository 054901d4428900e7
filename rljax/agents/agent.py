"""What the loop asks of an agent, and the options that all agents have."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from jax import Array
from pydantic import Field

from rljax.envs import EnvSpec
from rljax.options import Options, Positive, Proportion, SmallCount
from rljax.replay import Ring

Metrics = dict[str, Array]
LayerSizes = Annotated[tuple[SmallCount, ...], Field(max_length=64)]


class Task(NamedTuple):
    """What one seed of an agent faces."""

    spec: EnvSpec
    num_envs: int
    total_steps: int


class Cadence(NamedTuple):
    """When to learn: once each env has `rows` stored, `(rows - start) * rate` rounds are due."""

    start: int
    rate: Fraction
    updates: int  # gradient steps in one round


class Agent(NamedTuple):
    """Pure functions of one seed's state, which is any pytree with a `params` field.

    `step` counts env steps and `round` earlier calls of `learn`. Observations are
    `[batch, stack, *frame]`. Actions are indices from 0, or flat vectors in [-1, 1].
    """

    init: Callable[[Array], Any]
    """key -> state"""
    act: Callable[[Any, Array, Array, Array, Array], tuple[Any, Array, Any]]
    """(state, observation, first, step, key) -> (state, action, extras to store in the row)"""
    learn: Callable[[Any, Ring, Array, Array, Array], tuple[Any, Metrics]]
    """(state, ring, step, round, key) -> (state, scalars). A non-finite one fails the seed."""
    policy: Callable[[Any, Array], Array]
    """(params, observation) -> greedy action"""
    value: Callable[[Any, Array], Array]
    """(params, observation) -> state value"""
    cadence: Cadence
    capacity: int
    """Rows per env that the ring must keep."""


class AgentOptions(Options):
    """An algorithm's settings. In a run, those that the user leaves unset come from a preset."""

    name: ClassVar[str]
    sized_by: ClassVar[str]
    """The option that sets how much experience is stored."""
    traced: ClassVar[tuple[str, ...]] = ("gamma", "learning_rate")
    """Numbers that shape neither arrays nor timing. `build` may find tracers in their place."""

    gamma: Proportion = 0.99
    """Discount factor."""
    learning_rate: Positive = 1e-3
    """Step size of the optimiser."""
    anneal_learning_rate: bool = False
    """Lower the learning rate linearly, to zero at total_steps."""
    optimizer: Literal["adam", "radam", "rmsprop"] = "adam"
    """Adam, rectified Adam, or centred RMSProp with decay 0.95."""
    optimizer_epsilon: Positive = 1e-8
    """The small number in the optimiser's denominator."""
    max_grad_norm: Positive | None = None
    """Clip gradients to this global norm."""
    hidden_sizes: LayerSizes = (256, 256)
    """Widths of the dense layers. For images they follow the Nature CNN's convolutions."""
    layer_norm: bool = False
    """Normalise each hidden layer."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Arithmetic of hidden layers. auto is bfloat16 for images where that is faster."""

    @abstractmethod
    def build(self, task: Task) -> Agent:
        """The agent for `task`. Raises `UsageError` if they do not suit each other."""

    @abstractmethod
    def extensions(self) -> list[str]:
        """Where these settings depart from the algorithm as it was first published."""

    def traced_values(self) -> dict[str, float]:
        return {name: value for name, value in self if name in self.traced and value is not None}

    def with_traced(self, values: Mapping[str, Array]) -> Self:
        return self.model_copy(update=values)

    def _departures(self, **published: Any) -> list[str]:
        changed = {name: value for name, value in self if value != published.get(name, value)}
        return [name if value is True else f"{name} {value}" for name, value in changed.items()]
