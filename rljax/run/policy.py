"""A trained agent as a function from observations to actions."""

from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rljax.agents import Agent
from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.shapes import check_shapes


class Policy:
    """Takes a batch of observations: `[batch, *frame]`, or `[batch, stack, *frame]` if stacked."""

    def __init__(self, agent: Agent, params: Any, spec: EnvSpec) -> None:
        self.params, self.spec, self._memory_size = jax.device_put(params), spec, agent.memory.size

        def act(params: Any, *inputs: Array) -> tuple[Array, Array]:
            memory, seen = agent.memory.observe(params, *inputs)
            return spec.actions.to_env(agent.policy(params, seen)), memory

        self._act = jax.jit(act)
        self._value = jax.jit(
            lambda params, *x: agent.value(params, agent.memory.observe(params, *x)[1])
        )

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        """Greedy actions, in the env's own units."""
        if self._memory_size:
            raise UsageError(
                "A recurrent policy needs its memory: "
                "actions, memory = policy.step(observations, memory)."
            )
        return self.step(observations)[0]

    def step(
        self,
        observations: ArrayLike,
        memory: ArrayLike | None = None,
        first: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Greedy actions, and the memory to pass next time.

        Without `memory` every episode starts afresh, and with it those that are `first`, `[batch]`.
        """
        actions, memory = self._act(self.params, *self._inputs(observations, memory, first))
        return np.array(actions), np.array(memory)

    def value(
        self,
        observations: ArrayLike,
        memory: ArrayLike | None = None,
        first: ArrayLike | None = None,
    ) -> np.ndarray:
        """The state values that the agent has learned, `[batch]`."""
        return np.array(self._value(self.params, *self._inputs(observations, memory, first)))

    def _inputs(self, observations: ArrayLike, memory: Any, first: Any) -> tuple[np.ndarray, ...]:
        spec, batch = self.spec, np.asarray(observations)
        stacked = (spec.stack, *spec.frame_shape)
        expected = stacked if spec.stack > 1 else spec.frame_shape
        if batch.ndim == 0 or batch.shape[1:] not in (expected, stacked):
            shape = ", ".join(map(str, ("batch", *expected)))
            raise UsageError(f"Observations should have shape ({shape}), not {batch.shape}.")
        if batch.dtype.kind == "f" and spec.frame_dtype != "float32":
            raise UsageError(f"Observations should be {spec.frame_dtype}, as the env gives them.")
        batch = batch.astype(spec.frame_dtype, copy=False).reshape(len(batch), *stacked)
        size = len(batch), self._memory_size
        memory = np.zeros(size, np.float32) if memory is None else np.asarray(memory, np.float32)
        first = np.zeros(len(batch), bool) if first is None else np.asarray(first, bool)
        check_shapes(size, memory=memory)
        check_shapes(size[:1], first=first)
        return memory, batch, first
