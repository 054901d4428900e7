"""The frame stack that an actor sees. `Ring.observation` rebuilds the same one later."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike


class FrameStack(NamedTuple):
    """The latest frames of each env, oldest first. An episode's first frame fills the stack."""

    frames: Array  # [env, depth, *frame]
    age: Array  # [env]: steps since the episode began

    @classmethod
    def empty(cls, envs: int, depth: int, shape: tuple[int, ...], dtype: DTypeLike) -> Self:
        return cls(jnp.zeros((envs, depth, *shape), dtype), jnp.zeros(envs, jnp.int32))

    def push(self, frame: Array, first: Array) -> "FrameStack":
        """The stack after `frame`, `[env, *frame]`, which begins an episode where `first`."""
        newest = frame[:, None]
        refill = jnp.expand_dims(first, range(1, newest.ndim))
        older = jnp.where(refill, newest, self.frames[:, 1:])
        return FrameStack(jnp.concatenate([older, newest], 1), jnp.where(first, 0, self.age + 1))
