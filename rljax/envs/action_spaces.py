"""The kinds of action, as agents choose them and as envs take them."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array


@dataclass(frozen=True)
class DiscreteActions:
    """Agents choose an index from 0, whatever number the env starts at."""

    total: int  # that the env has
    start: int = 0
    kept: tuple[int, ...] | None = None  # the env's indices, from 0, of those that agents have

    def __str__(self) -> str:
        return f"Discrete({self.total}{f', start={self.start}' if self.start else ''})"

    @property
    def count(self) -> int:
        """How many an agent chooses among."""
        return len(self.kept) if self.kept else self.total

    def zeros(self, batch: int) -> Array:
        return jnp.zeros(batch, jnp.int32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions. None is out of range, which could crash envpool."""
        index = action.clip(0, self.count - 1).astype(jnp.int32)
        return (jnp.array(self.kept, jnp.int32)[index] if self.kept else index) + self.start

    def legal(self, mask: Array) -> Array:
        """An agent's mask from the env's, `[*batch, total]`."""
        return mask[..., np.array(self.kept)] if self.kept else mask


@dataclass(frozen=True)
class MultiDiscreteActions:
    """Agents choose a flat vector of indices from 0. A mask lists each one's choices in turn."""

    shape: tuple[int, ...]
    counts: tuple[int, ...]
    starts: tuple[int, ...]

    def __str__(self) -> str:
        return f"MultiDiscrete({list(self.counts)})"

    @property
    def total(self) -> int:
        return sum(self.counts)

    count = total

    def zeros(self, batch: int) -> Array:
        return jnp.zeros((batch, len(self.counts)), jnp.int32)

    def to_env(self, action: Array) -> Array:
        counts, starts = np.array([[self.counts], [self.starts]], np.int32)
        action = action.clip(0, counts - 1).astype(jnp.int32) + starts
        return action.reshape(len(action), *self.shape)

    def legal(self, mask: Array) -> Array:
        return mask


@dataclass(frozen=True)
class ContinuousActions:
    """Agents choose a flat vector in [-1, 1], whatever the env's shape and bounds."""

    shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __str__(self) -> str:
        return f"Box{self.shape}"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def zeros(self, batch: int) -> Array:
        return jnp.zeros((batch, self.size), jnp.float32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions. NaN, which could hang envpool, becomes the middle of the range."""
        low, high = np.array([[self.low], [self.high]], np.float32)
        scaled = jnp.nan_to_num(action) * (high / 2 - low / 2) + (high / 2 + low / 2)
        return scaled.clip(low, high).reshape(len(action), *self.shape)


Actions = DiscreteActions | MultiDiscreteActions | ContinuousActions
