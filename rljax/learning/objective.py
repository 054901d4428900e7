"""What an update descends: the agent's loss, or the user's in its place, over a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rljax import losses
from rljax.errors import UsageError
from rljax.learning.agent import Metrics
from rljax.learning.agent_options import AgentOptions
from rljax.replay import legal_actions


@dataclass(frozen=True)
class Bound:
    """A network with its parameters, and a key if its noisy layers should be noisy."""

    module: nn.Module
    params: Any
    key: Array | None = None
    prepare: Callable[..., tuple] = lambda *inputs: inputs  # into the module's arguments

    def __call__(self, *inputs: Any) -> Any:
        return self._apply("__call__", inputs)

    def features(self, *inputs: Any) -> Array:
        """The last hidden layer, `[batch, features]`."""
        return self._apply("features", inputs).astype(jnp.float32)

    def _apply(self, method: str, inputs: tuple) -> Any:
        rngs = None if self.key is None else {"noise": self.key}
        return self.module.apply(self.params, *self.prepare(*inputs), rngs=rngs, method=method)


class Objective:
    """The loss of each sample of `inputs["batch"]`: the user's if there is one, or `standard`.

    The user's may ask for any of `inputs`. If the agent has a loss for each of several networks,
    `standard` is a dict, and `network` says which is meant.
    """

    def __init__(
        self,
        options: AgentOptions,
        standard: Array | Mapping[str, Array],
        network: str | None = None,
        **inputs: Any,
    ) -> None:
        self._weight, self._metrics = inputs["batch"].weight, {}
        loss: Any = standard
        if custom := options.custom_loss():
            inputs["next_legal"] = legal_actions(inputs["batch"].next_observation)
            loss, metrics = custom({**dict(options), **inputs, "standard": standard})
            shape = self._weight.shape
            self._metrics = {name: custom.check(name, x, shape, ()) for name, x in metrics.items()}
            if isinstance(standard, Mapping):
                if not (isinstance(loss, Mapping) and loss and loss.keys() <= standard.keys()):
                    raise UsageError(
                        f"{custom.label} should return a dict with a loss for one or more of "
                        f"{', '.join(standard)}. The others keep their own."
                    )
                loss = {**standard, **loss}
        each = loss if network is None else loss[network]
        self.each: Array = custom.check("a loss", each, self._weight.shape) if custom else each

    def mean(self, metrics: Metrics) -> tuple[Array, Metrics]:
        """The weighted mean of the loss, and the means of these metrics and the user's."""

        def mean(x: Array) -> Array:
            return losses.masked_mean(x, self._weight > 0) if x.ndim else x

        return mean(self.each * self._weight), jax.tree.map(mean, joined(metrics, self._metrics))


def prefixed(network: str, metrics: Metrics) -> Metrics:
    """The metrics of any network but the agent's main one."""
    return {f"{network}_{name}": value for name, value in metrics.items()}


def joined(*groups: Metrics) -> Metrics:
    """All of the metrics. None may hide another."""
    result: Metrics = {}
    for group in groups:
        if taken := result.keys() & group.keys():
            raise UsageError(f"A metric called {min(taken)} is already logged. Rename yours.")
        result |= group
    return result
