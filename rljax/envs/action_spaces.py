"""The kinds of action, as agents choose them and as envs take them."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array


@dataclass(frozen=True)
class DiscreteActions:
    """Agents choose an index from 0, whatever number the env starts at.

    Attributes:
        total: The number of actions that the env has.
        start: The number of the env's first action.
        kept: The env's indices, from 0, of the actions that agents have. None keeps all.
    """

    total: int
    start: int = 0
    kept: tuple[int, ...] | None = None

    def __str__(self) -> str:
        return f"Discrete({self.total}{f', start={self.start}' if self.start else ''})"

    @property
    def count(self) -> int:
        """How many an agent chooses among."""
        return len(self.kept) if self.kept else self.total

    def zeros(self, batch: int) -> Array:
        """An agent's index 0 for each env, `[batch]`.

        Args:
            batch: The number of envs.
        """
        return jnp.zeros(batch, jnp.int32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions. None is out of range, which could crash envpool.

        Args:
            action: An agent's indices, `[batch]`.
        """
        index = action.clip(0, self.count - 1).astype(jnp.int32)
        return (jnp.array(self.kept, jnp.int32)[index] if self.kept else index) + self.start

    def from_env(self, action: Array) -> Array:
        """An agent's indices.

        Args:
            action: The env's own actions, `[batch]`.
        """
        index = action - self.start
        return (index[:, None] == jnp.array([self.kept])).argmax(1) if self.kept else index

    def legal(self, mask: Array) -> Array:
        """An agent's mask, `[*batch, count]`.

        Args:
            mask: The env's mask, `[*batch, total]`.
        """
        return mask[..., np.array(self.kept)] if self.kept else mask


@dataclass(frozen=True)
class MultiDiscreteActions:
    """Agents choose a flat vector of indices from 0. A mask lists each one's choices in turn.

    Attributes:
        shape: The shape of the env's action.
        counts: The number of choices for each of its entries, flattened.
        starts: The env's number for each entry's first choice.
    """

    shape: tuple[int, ...]
    counts: tuple[int, ...]
    starts: tuple[int, ...]

    def __str__(self) -> str:
        return f"MultiDiscrete({list(self.counts)})"

    @property
    def total(self) -> int:
        """The choices of all entries together, which is the length of a mask."""
        return sum(self.counts)

    count = total

    def zeros(self, batch: int) -> Array:
        """An agent's action of zeros for each env, `[batch, entries]`.

        Args:
            batch: The number of envs.
        """
        return jnp.zeros((batch, len(self.counts)), jnp.int32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions, `[batch, *shape]`, clipped to their ranges.

        Args:
            action: An agent's indices, `[batch, entries]`.
        """
        counts, starts = np.array([[self.counts], [self.starts]], np.int32)
        action = action.clip(0, counts - 1).astype(jnp.int32) + starts
        return action.reshape(len(action), *self.shape)

    def from_env(self, action: Array) -> Array:
        """An agent's indices, `[batch, entries]`.

        Args:
            action: The env's own actions, `[batch, *shape]`.
        """
        return action.reshape(len(action), -1) - np.array([self.starts], np.int32)

    def legal(self, mask: Array) -> Array:
        """An agent's mask, which is the same as the env's.

        Args:
            mask: The env's mask, `[*batch, total]`.
        """
        return mask


@dataclass(frozen=True)
class ContinuousActions:
    """Agents choose a flat vector in [-1, 1], whatever the env's shape and bounds.

    Attributes:
        shape: The shape of the env's action.
        low: The lower bound of each of its entries, flattened.
        high: The upper bound of each.
    """

    shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __str__(self) -> str:
        return f"Box{self.shape}"

    @property
    def size(self) -> int:
        """The length of an agent's vector."""
        return math.prod(self.shape)

    def zeros(self, batch: int) -> Array:
        """An agent's action of zeros for each env, `[batch, size]`.

        Args:
            batch: The number of envs.
        """
        return jnp.zeros((batch, self.size), jnp.float32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions. NaN, which could hang envpool, becomes the middle of the range.

        Args:
            action: An agent's actions in [-1, 1], `[batch, size]`.
        """
        low, high = np.array([[self.low], [self.high]], np.float32)
        scaled = jnp.nan_to_num(action) * (high / 2 - low / 2) + (high / 2 + low / 2)
        return scaled.clip(low, high).reshape(len(action), *self.shape)

    def from_env(self, action: Array) -> Array:
        """An agent's actions, `[batch, size]`, clipped to [-1, 1].

        Args:
            action: The env's own actions, `[batch, *shape]`.
        """
        low, high = np.array([[self.low], [self.high]], np.float32)
        half = np.where(high > low, high / 2 - low / 2, 1)
        return ((action.reshape(len(action), -1) - (high / 2 + low / 2)) / half).clip(-1, 1)


Actions = DiscreteActions | MultiDiscreteActions | ContinuousActions
