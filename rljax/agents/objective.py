"""What an update descends: the agent's loss, or the user's in its place, over a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rljax import losses
from rljax.agents.agent import Metrics
from rljax.agents.agent_options import AgentOptions
from rljax.errors import UsageError


@dataclass(frozen=True)
class Bound:
    """A network with its parameters, and a key if its noisy layers should be noisy."""

    module: nn.Module
    params: Any
    key: Array | None = None

    def __call__(self, *inputs: Array) -> Any:
        return self._apply("__call__", inputs)

    def features(self, *inputs: Array) -> Array:
        """The last hidden layer, `[batch, features]`."""
        return self._apply("features", inputs).astype(jnp.float32)

    def _apply(self, method: str, inputs: tuple[Array, ...]) -> Any:
        rngs = None if self.key is None else {"noise": self.key}
        return self.module.apply(self.params, *inputs, rngs=rngs, method=method)


def objective(
    options: AgentOptions,
    standard: Array | Mapping[str, Array],
    metrics: Metrics,
    network: str | None = None,
    **inputs: Any,
) -> tuple[Array, Metrics]:
    """The mean loss and metrics of `inputs["batch"]`, from those of each sample.

    `standard` is the agent's own loss. If it has one per network, `network` says which is meant.
    The user's loss, if there is one, takes its place and may ask for any of `inputs`.
    """
    weight, loss = inputs["batch"].weight, standard
    if custom := options.custom_loss():
        loss, own = custom({**dict(options), **inputs, "standard": standard})
        if isinstance(standard, Mapping):
            if not (isinstance(loss, Mapping) and loss and loss.keys() <= standard.keys()):
                raise UsageError(
                    f"{custom.label} should return a dict with a loss for one or more of "
                    f"{', '.join(standard)}. The others keep their own."
                )
            loss = {**standard, **loss}
        own = {name: custom.check(name, value, weight.shape, ()) for name, value in own.items()}
        metrics = joined(metrics, own)
    chosen: Any = loss if network is None else loss[network]
    if custom:
        chosen = custom.check("a loss", chosen, weight.shape)

    def mean(x: Array) -> Array:
        return losses.masked_mean(x, weight > 0) if x.ndim else x

    return mean(chosen * weight), {name: mean(value) for name, value in metrics.items()}


def joined(*groups: Metrics) -> Metrics:
    """All of the metrics. None may hide another."""
    result: Metrics = {}
    for group in groups:
        if taken := result.keys() & group.keys():
            raise UsageError(f"A metric called {min(taken)} is already logged. Rename yours.")
        result |= group
    return result
