"""Drawing indices in proportion to weights that keep changing."""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from chex import PRNGKey
from jax import Array, lax

_FAN_OUT = 16  # one cache line of float32, and five levels for a million leaves


class SumTree(NamedTuple):
    """Each entry of a level is the sum of one row of the level below."""

    levels: tuple[Array, ...]  # each [rows, fan-out], from the leaves up to a single row

    @classmethod
    def zeros(cls, size: int) -> Self:
        rows = [math.ceil(size / _FAN_OUT)]
        while rows[-1] > 1:
            rows.append(math.ceil(rows[-1] / _FAN_OUT))
        return cls(tuple(jnp.zeros((count, _FAN_OUT), jnp.float32) for count in rows))

    def get(self, index: Array) -> Array:
        return self.levels[0][jnp.divmod(index, _FAN_OUT)]

    def set(self, index: Array, weight: Array, where: Array | bool = True) -> SumTree:
        """Sums are recomputed, never adjusted, so rounding errors cannot pile up."""
        levels, index = [], index.astype(jnp.uint32)
        for level in self.levels:
            row, column = jnp.divmod(index, _FAN_OUT)
            level = level.at[jnp.where(where, row, len(level)), column].set(weight, mode="drop")
            index, weight = row, level[row].sum(-1)
            levels.append(level)
        return SumTree(tuple(levels))

    def sample(self, key: PRNGKey, size: int) -> Array:
        """`size` independent indices. None has weight zero, unless all do."""
        index, before = jnp.zeros(size, jnp.uint32), np.tri(_FAN_OUT, k=-1, dtype=np.float32).T
        columns = lax.broadcasted_iota(jnp.uint32, (size, _FAN_OUT), 1)
        # A fresh draw at each level, because one float32 cannot tell millions of leaves apart.
        draws = jax.random.uniform(key, (len(self.levels), size, 1), jnp.float32)
        for level, draw in zip(self.levels[::-1], draws, strict=True):
            weights = level[index]
            starts = jnp.matmul(weights, before, precision="highest")
            reached = starts <= draw * (starts[:, -1:] + weights[:, -1:])
            index = index * _FAN_OUT + jnp.where(reached & (weights > 0), columns, 0).max(-1)
        return index.astype(jnp.int32)
