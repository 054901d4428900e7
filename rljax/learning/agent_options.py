"""The options that all agents have, among them the parts that a user can replace."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from jax import Array
from pydantic import ConfigDict, Field, JsonValue

from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.learning.agent import Agent, Task
from rljax.learning.custom.custom_loss import CustomLoss
from rljax.learning.custom.custom_network import recipe
from rljax.learning.custom.custom_optimizer import BUILT_IN, takes_learning_rate
from rljax.options import Options, Positive, Proportion, SmallCount
from rljax.references import reference

LayerSizes = Annotated[tuple[SmallCount, ...], Field(max_length=64)]


class AgentOptions(Options):
    """An algorithm's settings. In a run, those that the user leaves unset come from a preset."""

    model_config = ConfigDict(extra="allow")  # the options of a custom loss

    name: ClassVar[str]
    """Of a built-in agent."""
    sized_by: ClassVar[str] = "num_envs"
    """The option that sets how much experience is stored."""
    traced: ClassVar[tuple[str, ...]] = ("gamma", "learning_rate")
    """Numbers that shape neither arrays nor timing. `build` may find tracers in their place."""
    replaceable: ClassVar[tuple[str, ...]] = ()
    """Those of network, optimizer and loss that `build` honours. The others are refused."""
    obeys_masks: ClassVar[bool] = False
    """Whether `build` honours `legal_actions`. Otherwise an env with a mask is refused."""
    stochastic: ClassVar[bool] = False
    """Whether `build` gives a `sample_policy`, which is then the policy that evaluation scores."""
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
    of_network: ClassVar[tuple[str, ...]] = (
        "hidden_sizes",
        "layer_norm",
        "activation",
        "encoder",
        "pad_pictures",
        "precision",
    )
    of_loss: ClassVar[tuple[str, ...]] = ()
    """The options that shape only the agent's own network, and only its own loss."""

    gamma: Proportion = 0.99
    """Discount factor."""
    learning_rate: Positive = 1e-3
    """Step size of the optimiser."""
    anneal_learning_rate: bool = False
    """Lower the learning rate linearly, to zero at total_steps."""
    optimizer: Any = "adam"
    """adam, radam, rmsprop, or module:name of an optax optimiser."""
    optimizer_epsilon: Positive = 1e-8
    """The small number in the optimiser's denominator. rmsprop adds it under the root."""
    rmsprop_decay: Annotated[Proportion, Field(lt=1)] = 0.95
    """Share of its running mean of squared gradients that rmsprop keeps at each step."""
    rmsprop_centered: bool = True
    """Have rmsprop divide by the gradient's standard deviation, not its root mean square."""
    max_grad_norm: Positive | None = None
    """Clip gradients to this global norm."""
    hidden_sizes: LayerSizes = (256, 256)
    """Widths of the dense layers. For images they follow the encoder."""
    layer_norm: bool = False
    """Normalise each hidden layer."""
    activation: Literal["relu", "tanh"] = "relu"
    """Of the dense layers."""
    encoder: Literal["nature", "impala", "small"] = "nature"
    """The convolutions for images. small is that of data-efficient Rainbow."""
    pad_pictures: bool = True
    """Add zeros where a stride would pass over a picture's last rows or columns."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Arithmetic of hidden layers. auto is bfloat16 for images where that is faster."""
    normalize_observations: bool | None = False
    """Standardise by a running mean and deviation. none does so only for vectors of floats."""
    network: Any = None
    """module:name of a flax module that turns observations into features, in place of ours."""
    network_options: dict[str, JsonValue] = Field(default_factory=dict)
    """Arguments for that module's constructor."""
    loss: Any = None
    """module:name of a loss, in place of the agent's. Its own options become flags."""

    def __init__(self, /, **given: Any) -> None:
        options = self.loss_options(given.get("loss"))
        own = options(**{name: given[name] for name in given if name in options.model_fields})
        super().__init__(**given | dict(own))

    @abstractmethod
    def build(self, task: Task) -> Agent:
        """The agent for `task`. Raises `UsageError` if they do not suit each other."""

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """How far a sound value may lie from any sum of rewards, over `horizon` steps."""
        return 0.0

    def uncalled(self) -> dict[str, str]:
        """The methods that a subclass would define in vain, and why. Defining one is refused."""
        if _defined_by_user(type(self), "build"):
            return {}
        names = *Agent._fields, "sample"
        strangers = [x for x in names if not any(x in vars(y) for y in _ours(type(self)))]
        return dict.fromkeys(strangers, "unless your own `build` calls it")

    def check_overrides(self) -> None:
        for name, reason in self.uncalled().items():
            if _defined_by_user(type(self), name):
                raise UsageError(f"The method {name} of {self.label()} has no effect {reason}.")

    def check_masks(self, spec: EnvSpec) -> None:
        if spec.mask and not self.obeys_masks:
            raise UsageError(
                f"{spec.name} has an action_mask, but {self.label()} does not set `obeys_masks`. "
                "To ignore the mask, turn action_mask off."
            )

    @classmethod
    def label(cls) -> str:
        return cls.name if cls.__module__.startswith("rljax.") else reference(cls)

    @classmethod
    def names(cls, given: Mapping[str, Any]) -> list[str]:
        return [*cls.model_fields, *cls.loss_options(given.get("loss")).model_fields]

    @classmethod
    def loss_options(cls, loss: Any) -> type[Options]:
        return Options if loss is None else cls._custom(loss).options()

    def custom_loss(self) -> CustomLoss | None:
        return None if self.loss is None else self._custom(self.loss)

    @classmethod
    def _custom(cls, loss: Any) -> CustomLoss:
        return CustomLoss(loss, cls.loss_inputs, cls.model_fields)

    def replacements(self) -> dict[str, Any]:
        """The parts that are the user's own."""
        parts = {"network": self.network, "optimizer": self.optimizer, "loss": self.loss}
        built_in = {
            "network": self.network is None,
            "optimizer": reference(self.optimizer) in BUILT_IN,
            "loss": self.loss is None,
        }
        return {name: part for name, part in parts.items() if not built_in[name]}

    def idle(self) -> dict[str, str]:
        """The options that have no effect beside the others, and when. Setting one is refused."""
        replaced, idle = self.replacements(), {"network_options": "without a network of your own"}
        if "network" in replaced:
            idle = dict.fromkeys(self.of_network, "with a network of your own")
        if "optimizer" in replaced:
            names = ["optimizer_epsilon", "max_grad_norm"]
            if not takes_learning_rate(self.optimizer):
                names += [name for name in type(self).model_fields if "learning_rate" in name]
            idle |= dict.fromkeys(names, "with this optimizer, which has its own settings")
        if reference(self.optimizer) != "rmsprop":
            names = ["rmsprop_decay", "rmsprop_centered"]
            idle |= dict.fromkeys(names, "unless optimizer is rmsprop")
        idle |= self.unread_by_loss(self.of_loss)
        ignored = (name for name in replaced if name not in self.replaceable)
        return idle | dict.fromkeys(ignored, "unless the agent lists it in `replaceable`")

    def unread_by_loss(self, names: Iterable[str], *inputs: str) -> dict[str, str]:
        """Those of `names`, which shape only `standard` and `inputs`, that the loss ignores."""
        loss, inputs = self.custom_loss(), ("standard", *inputs)
        if loss is None or loss.wanted.intersection(inputs):
            return {}
        reason = f"with a loss that asks neither for it nor for {' or '.join(inputs)}"
        return {name: reason for name in names if name not in loss.wanted}

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the options that the user gave put in place of the preset's values for others."""
        return {}

    def when_warm(self) -> dict[str, Any]:
        """What a warm start has in place of the preset's values."""
        return {}

    def published(self) -> dict[str, Any]:
        """The settings that make this the algorithm as it was first published."""
        return {"encoder": "nature"}

    def extensions(self) -> list[str]:
        """Where these settings depart from the published ones."""
        published, values = self.published(), self.as_dict()
        changed = {k: v for k, v in values.items() if k in published and v != published[k]}
        changed |= {name: values[name] for name in self.replacements()}
        return [name if value is True else f"{name} {value}" for name, value in changed.items()]

    def as_dict(self) -> dict[str, Any]:
        """The options that have an effect, as a config file holds them."""
        replaced = self.replacements()
        named = {name: reference(part) for name, part in replaced.items()}
        if "network" in replaced:
            named |= recipe(self.network, self.network_options)
        return self.model_copy(update=named).model_dump(mode="json", exclude=set(self.idle()))

    def traced_values(self) -> dict[str, float]:
        return {name: value for name, value in self if name in self.traced and value is not None}

    def with_traced(self, values: Mapping[str, Array]) -> Self:
        return self.model_copy(update=values)


def _ours(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if base.__module__.startswith("rljax.")]


def _defined_by_user(kind: type, method: str) -> bool:
    theirs = (base for base in kind.__mro__ if base not in _ours(kind))
    return any(callable(vars(base).get(method)) for base in theirs)
