"""The options that all agents have, among them the parts that a user can replace."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import optax
from jax import Array
from pydantic import ConfigDict, Field, JsonValue

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.custom.custom_loss import CustomLoss
from rljax.learning.custom.custom_network import recipe
from rljax.learning.custom.custom_optimizer import BUILT_IN, takes_learning_rate
from rljax.learning.custom.custom_term import Term, by_name, make_term, stored_term
from rljax.learning.custom.custom_transform import stored_transform
from rljax.learning.moments import LIMIT
from rljax.learning.options import schedules
from rljax.learning.options.marks import DEFINING, Traced, Unused, marks_of, needs, unused
from rljax.learning.options.varying import VaryingOptions
from rljax.learning.state import Task
from rljax.options import Count, NonNegative, Options, Positive, Proportion, SmallCount
from rljax.references import reference

if TYPE_CHECKING:
    from rljax.learning.agent import Agent

LayerSizes = Annotated[tuple[SmallCount, ...], Field(max_length=64)]
Encoder = Literal["nature", "impala", "small", "hadamax", "motion", "drq"]
EncoderWidth = Annotated[Positive, Field(le=64)]
PoolSize = Annotated[Count, Field(le=256)]
Normalized = bool | Literal["floats"] | None
NETWORKS = "network", "critic_network"  # each has its NAME_options
ALL_PARTS = "network", "optimizer", "loss", "terms", "transforms"
# These belong to an agent or its sampler, so on a subclass of the options nothing would call them.
_AGENT_METHODS = """init act explore greedy sample policy value q_values head prepare targets
    objectives standard_loss update learn finish cadence capacity stored"""

ON_TABLE = unused("on a table", lambda options: not options.has_network)
OWN_NETWORK = unused("with a network of your own", lambda options: options.network is not None)
_OUR_NETWORK = unused("without a network of your own", lambda options: options.network is None)
OWN_RATE = unused(
    "with this optimizer, which has its own settings",
    lambda o: "optimizer" in o.replacements() and not takes_learning_rate(o.optimizer),
)
_OWN_OPTIMIZER = unused(
    "with this optimizer, which has its own settings", lambda o: "optimizer" in o.replacements()
)
_RMSPROP = unused("unless optimizer is rmsprop", lambda o: reference(o.optimizer) != "rmsprop")
_IMPALA = unused("unless encoder is impala", lambda options: options.encoder != "impala")
_RATES_SCHEDULED = unused(
    "on a learning rate that follows a schedule",
    lambda o: not any(name.endswith("learning_rate") for name in o.traced_values()),
)
_NO_REWARD = unused(
    "unless a term has a reward", lambda o: not any(make_term(term).pays for term in o.terms)
)


class AgentOptions(VaryingOptions):
    """An algorithm's settings. In a run, those that the user leaves unset come from a preset.

    Args:
        **given: Any of the fields, and the options of a `loss` of the user's.
    """

    model_config = ConfigDict(extra="allow")  # the options of a custom loss

    name: ClassVar[str]
    """Of a built-in agent."""
    sized_by: ClassVar[str] = "num_envs"
    """The option that sets how much experience is stored."""
    replaceable: ClassVar[tuple[str, ...]] = ()
    """Which of network, optimizer, loss, terms and transforms it honours. The rest are refused."""
    has_network: ClassVar[bool] = True
    offline: ClassVar[bool] = False
    """Whether it learns from a dataset alone. A run's steps are then gradient steps."""
    obeys_masks: ClassVar[bool] = False
    """Whether it honours `legal_actions`. Otherwise an env with a mask is refused."""
    stochastic: ClassVar[bool] = False
    """Whether its agent has a `sample`, which is then the policy that evaluation scores."""
    scales_own_rewards: ClassVar[bool] = False
    """Whether its agent honours `normalize_rewards` itself. Otherwise the loop does."""
    loss_inputs: ClassVar[tuple[str, ...]] = (
        "batch",
        "online",
        "target",
        "standard",
        "key",
        "step",
        "next_legal",
    )
    """What a custom loss can ask for."""

    gamma: Traced[Proportion] = 0.99
    """Discount factor."""
    learning_rate: Annotated[Traced[Positive], OWN_RATE] = 1e-3
    """Step size of the optimiser."""
    anneal_learning_rate: Annotated[bool, _RATES_SCHEDULED, OWN_RATE] = False
    """Lower the learning rate linearly, to zero at total_steps."""
    optimizer: Annotated[Any, ON_TABLE] = "adam"
    """adam, radam, rmsprop, or module:name of an optax optimiser."""
    optimizer_epsilon: Annotated[Positive, _OWN_OPTIMIZER, ON_TABLE] = 1e-8
    """The small number in the optimiser's denominator. rmsprop adds it under the root."""
    rmsprop_decay: Annotated[Proportion, Field(lt=1), _RMSPROP] = 0.95
    """Share of its running mean of squared gradients that rmsprop keeps at each step."""
    rmsprop_centered: Annotated[bool, _RMSPROP] = True
    """Have rmsprop divide by the gradient's standard deviation, not its root mean square."""
    max_grad_norm: Annotated[Positive | None, _OWN_OPTIMIZER, ON_TABLE] = None
    """Clip gradients to this global norm."""
    hidden_sizes: Annotated[LayerSizes, OWN_NETWORK, ON_TABLE] = (256, 256)
    """Widths of the dense layers. For images they follow the encoder."""
    layer_norm: Annotated[bool, DEFINING, OWN_NETWORK, ON_TABLE] = False
    """Normalise each hidden layer."""
    activation: Annotated[Literal["relu", "tanh", "gelu"], OWN_NETWORK, ON_TABLE] = "relu"
    """Of the dense layers."""
    encoder: Annotated[Encoder, DEFINING, OWN_NETWORK, ON_TABLE] = "nature"
    """The convolutions for images. small is that of data-efficient Rainbow."""
    encoder_width: Annotated[EncoderWidth, DEFINING, OWN_NETWORK, ON_TABLE] = 1.0
    """Multiplies the channels of each of those convolutions."""
    spectral_norm: Annotated[bool, DEFINING, _IMPALA, OWN_NETWORK, ON_TABLE] = False
    """Divide the kernels of impala's residual blocks by their largest singular value."""
    pool_size: Annotated[PoolSize | None, DEFINING, OWN_NETWORK, ON_TABLE] = None
    """Max-pool the encoder's output to this height and width, whatever the picture's size."""
    pad_pictures: Annotated[bool, OWN_NETWORK, ON_TABLE] = True
    """Add zeros where a stride would pass over a picture's last rows or columns."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], OWN_NETWORK, ON_TABLE] = "auto"
    """Arithmetic of hidden layers. auto is bfloat16 for images where that is faster."""
    normalize_observations: Annotated[Normalized, ON_TABLE] = False
    """Standardise by a running mean and deviation. floats leaves bytes, and none pictures too."""
    normalize_rewards: Annotated[bool, ON_TABLE] = False
    """Learn in tenths of the largest discounted return so far, whatever the env pays in."""
    network: Annotated[Any, ON_TABLE] = None
    """module:name of a flax module that turns observations into features, in place of ours."""
    network_options: Annotated[dict[str, JsonValue], _OUR_NETWORK] = Field(default_factory=dict)
    """Arguments for that module's constructor."""
    loss: Annotated[Any, ON_TABLE] = None
    """module:name of a loss, in place of the agent's. Its own options become flags."""
    terms: Annotated[tuple[Any, ...], Field(max_length=16), ON_TABLE] = ()
    """module:name of each extra term of the loss, which may have parameters and pay a reward."""
    intrinsic_strength: Annotated[Traced[NonNegative], _NO_REWARD] = 0.01
    """What a term pays for a step whose reward is one standard deviation above the others'."""
    transforms: Annotated[tuple[Any, ...], Field(max_length=16), ON_TABLE] = ()
    """module:name of each function that changes a batch before it is learned from."""
    reset_every: Annotated[Count | None, DEFINING, ON_TABLE] = None
    """Env steps between resets of the layers and the optimiser. none never resets."""
    reset_layers: Annotated[
        dict[str, Proportion], Field(min_length=1), needs("reset_every", "set")
    ] = Field(default_factory=lambda: {"*": 0.0})
    """For the layers whose names hold each text, the share of their weights that a reset keeps."""

    def __init__(self, /, **given: Any) -> None:
        options = self.loss_options(given.get("loss"))
        own = options(**{name: given[name] for name in given if name in options.model_fields})
        for name in "terms", "transforms":  # of which there is most often one
            if not isinstance(part := given.get(name, ()), list | tuple):
                given[name] = () if part is None else (part,)
        super().__init__(**given | dict(own))

    @abstractmethod
    def build(self, task: Task) -> Agent:
        """The agent for `task`. Raises `UsageError` if they do not suit each other."""

    @classmethod
    def label(cls) -> str:
        """What the command line calls it."""
        return cls.name if _is_ours(cls) else reference(cls)

    @classmethod
    def names(cls, given: Mapping[str, Any]) -> list[str]:
        return [*cls.model_fields, *cls.loss_options(given.get("loss")).model_fields]

    @classmethod
    def loss_options(cls, loss: Any) -> type[Options]:
        """The options that a user's `loss` adds."""
        return Options if loss is None else cls._custom(loss).options()

    def custom_loss(self) -> CustomLoss | None:
        """The user's loss, if there is one."""
        return None if self.loss is None else self._custom(self.loss)

    @classmethod
    def _custom(cls, loss: Any) -> CustomLoss:
        return CustomLoss(loss, cls.loss_inputs, cls.model_fields)

    def make_terms(self, task: Task) -> dict[str, Term]:
        """The extra terms for `task`, by name."""
        return by_name(map(make_term, self.terms))

    def most_later_steps(self, task: Task) -> int:
        """How many later steps a batch must hold for the terms of `task`."""
        return max((term.later_steps for term in self.make_terms(task).values()), default=0)

    def replacements(self) -> dict[str, Any]:
        """The parts that are the user's own."""
        parts = {name: x for name, x in self if name in (*ALL_PARTS, *NETWORKS)}
        if reference(self.optimizer) in BUILT_IN:
            del parts["optimizer"]
        return {k: x for k, x in parts.items() if k == "optimizer" or x not in (None, ())}

    def own_code(self) -> dict[str, Any]:
        """Those parts, and the schedules that are functions."""
        functions = {name: x for name, x in self.schedules().items() if schedules.is_code(x)}
        return self.replacements() | functions

    def rate(self, task: Task, hyper: Hyper, name: str = "learning_rate") -> Array:
        """The learning rate called `name` on `task` at `hyper`. A schedule is not also annealed."""
        rate = hyper.values[name]
        if not self.anneal_learning_rate or name in self.schedules():
            return rate
        return optax.linear_schedule(rate, 0.0, task.total_steps)(hyper.step)

    def diagnostics_at(self, task: Task, hyper: Hyper) -> dict[str, Array]:
        """The options that change over a run on `task` without a schedule, as at `hyper`."""
        return {} if "learning_rate" in self.unused() else {"learning_rate": self.rate(task, hyper)}

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """How far a sound value may lie from any sum of the env's rewards.

        Args:
            task: What the agent faces.
            horizon: The steps over which rewards count.
            metrics: The latest that were logged.
        """
        paying = [term for term in self.make_terms(task).values() if term.pays]
        return horizon * LIMIT * sum(self.extremes(term.strength, task)[1] for term in paying)

    def unused(self) -> dict[str, str]:
        """The options that have no effect beside the others, and when. Setting one is refused."""
        ignored = (name for name in self.replacements() if name not in self.replaceable)
        reasons = dict.fromkeys(ignored, "unless the agent lists it in `replaceable`")
        for name, marks in marks_of(type(self)).items():
            for mark in marks:
                if isinstance(mark, Unused) and (reason := mark.reason(self, name)):
                    reasons[name] = reason
        return reasons

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the options that the user has `given` put in place of the preset's for others."""
        return {}

    def when_warm(self) -> dict[str, Any]:
        """What a warm start has in place of the preset's values."""
        return {}

    def check_overrides(self) -> None:
        """Refuse a subclass's method that nothing would call."""
        theirs = {x for base in type(self).__mro__ if not _is_ours(base) for x in vars(base)}
        for name in _AGENT_METHODS.split():
            if name in theirs and "build" not in theirs:
                raise UsageError(
                    f"The method {name} of {self.label()} has no effect unless your own `build` "
                    "calls it. Define it on a subclass of the agent that `build` returns."
                )

    def check(self, task: Task) -> None:
        """Refuse a mask of `task` that would be ignored, or timing that does not fit its run."""
        if task.spec.mask and not self.obeys_masks:
            raise UsageError(
                f"{task.spec.name} has an action_mask, but {self.label()} does not set "
                "`obeys_masks`. To ignore the mask, turn action_mask off."
            )
        if self.reset_every and 2 * self.reset_every > task.total_steps:
            raise UsageError(
                f"reset_every {self.reset_every:,} would never reset, because a whole period must "
                f"follow each reset. Make it at most half of total_steps {task.total_steps:,}."
            )
        self.check_schedules(task)

    def extensions(self) -> list[str]:
        """Where these settings depart from the algorithm as it was first published."""
        published: Any = next(filter(_is_ours, type(self).__mro__))
        values = self.as_dict()
        defaults = {name: field.default for name, field in published.model_fields.items()}
        defining = [name for name in self.marked(DEFINING) if name in values]
        changed = [name for name in defining if values[name] != defaults.get(name)]
        return [
            name if values[name] is True else f"{name} {values[name]}"
            for name in (*changed, *self.replacements())
        ]

    def as_dict(self) -> dict[str, Any]:
        """The options that have an effect, as a config file holds them."""
        named: dict[str, Any] = {}
        for name, part in self.replacements().items():
            if name in NETWORKS:
                arguments = f"{name}_options"
                named[name], named[arguments] = recipe(part, getattr(self, arguments))
            elif name in ("terms", "transforms"):
                named[name] = tuple(map(stored_term if name == "terms" else stored_transform, part))
            else:
                named[name] = reference(part)
        return self.model_copy(update=named).model_dump(mode="json", exclude=set(self.unused()))


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("rljax.")
