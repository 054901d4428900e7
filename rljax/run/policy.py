"""A trained agent as a function from observations to actions."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from rljax.agents import Agent
from rljax.envs import EnvSpec
from rljax.errors import UsageError


class Policy:
    """Takes a batch of observations: `[batch, *frame]`, or `[batch, stack, *frame]` if stacked."""

    def __init__(self, agent: Agent, params: Any, spec: EnvSpec) -> None:
        self.params, self.spec = jax.device_put(params), spec
        self._act = jax.jit(lambda params, x: spec.actions.to_env(agent.policy(params, x)))
        self._value = jax.jit(agent.value)

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        """Greedy actions, in the env's own units."""
        return self._apply(self._act, observations)

    def value(self, observations: ArrayLike) -> np.ndarray:
        """The state values that the agent has learned, `[batch]`."""
        return self._apply(self._value, observations)

    def _apply(self, function: Callable[..., Any], observations: ArrayLike) -> np.ndarray:
        spec, batch = self.spec, np.asarray(observations)
        stacked = (spec.stack, *spec.frame_shape)
        expected = stacked if spec.stack > 1 else spec.frame_shape
        if batch.ndim == 0 or batch.shape[1:] not in (expected, stacked):
            shape = ", ".join(map(str, ("batch", *expected)))
            raise UsageError(f"Observations should have shape ({shape}), not {batch.shape}.")
        if batch.dtype.kind == "f" and spec.frame_dtype != "float32":
            raise UsageError(f"Observations should be {spec.frame_dtype}, as the env gives them.")
        batch = batch.astype(spec.frame_dtype, copy=False).reshape(len(batch), *stacked)
        return np.array(function(self.params, batch))
