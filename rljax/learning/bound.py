"""A network together with its variables, as a loss calls it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax.errors import UsageError
from rljax.trees import named


@dataclass
class Bound:
    """A flax module with its variables.

    Attributes:
        module: The network.
        variables: Its parameters, and any statistics.
        noise_key: With one, noisy layers are noisy.
        dropout_key: With one, it is being trained: it drops units and updates its statistics.
        prepare: Turns the inputs of a call into the module's arguments.
        by_batch: Outside training, whether `batch_stats` is mutable. Its changes are dropped.
        statistics: Those that its last pass in training gave.
    """

    module: nn.Module
    variables: dict[str, Any]
    noise_key: PRNGKey | None = None
    dropout_key: PRNGKey | None = None
    prepare: Callable[..., tuple] = lambda *inputs: inputs
    by_batch: bool = False
    statistics: dict[str, Any] = field(default_factory=dict, init=False)
    _passes: int = field(default=0, init=False)

    @property
    def params(self) -> dict[str, Any]:
        """The variables that gradients change."""
        return trained(self.variables)

    def __call__(self, *inputs: Any) -> Any:
        """The network's output for `inputs`."""
        return self.apply("__call__", *self.prepare(*inputs))

    def features(self, *inputs: Any) -> Array:
        """The last hidden layer for `inputs`, `[batch, features]`."""
        return self.apply("features", *self.prepare(*inputs)).astype(jnp.float32)

    def on_batch_statistics(self) -> Bound:
        """The same network, whose built-in BatchNorm goes by each batch even outside training."""
        return self if self.dropout_key is not None else replace(self, by_batch=True)

    def apply(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        """Call any `method` of the module, with these `arguments` and `keywords`."""
        rngs = {} if self.noise_key is None else {"noise": self.noise_key}
        if self.dropout_key is None:
            mutable = ["batch_stats"] if self.by_batch else []
            return self.module.apply(
                self.variables, *arguments, rngs=rngs, method=method, mutable=mutable, **keywords
            )[0]
        self._passes += 1
        rngs["dropout"] = jax.random.fold_in(self.dropout_key, self._passes)
        before = {name: x for name, x in self.variables.items() if name != "params"}
        output, after = self.module.apply(
            self.variables, *arguments, rngs=rngs, method=method, mutable=list(before), **keywords
        )
        if named(after).keys() != named(before).keys():
            raise UsageError("A network adds to its variables at each call, as `sow` does.")
        self.statistics = dict(after)
        return output


def trained(part: Any) -> Any:
    """What gradients change of a part, which is flax variables, a list of those, or an array."""
    if isinstance(part, list):
        return list(map(trained, part))
    if isinstance(part, dict):
        return {name: x for name, x in part.items() if name == "params"}
    return part


def replaced(part: Any, new: Any) -> Any:
    """The part, with those of its variables that `new` has."""
    if isinstance(part, list):
        return [replaced(*pair) for pair in zip(part, new, strict=True)]
    if isinstance(part, dict):
        return part | new
    return part if new is None else new


def statistics_of(bound: Any) -> Any:
    """Of a bound part, in the form that `replaced` takes."""
    return jax.tree.map(lambda x: x.statistics if isinstance(x, Bound) else None, bound)
