"""One ring of time steps, `[time, env]`, which stores each frame once."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax


class Row(NamedTuple):
    """A frame, how the env arrived at it, and what the agent did there.

    An episode's final frame is an ordinary row, whose action the env ignored. So two successive
    rows of an env are a transition unless the later one is `first`.
    """

    frame: Array
    age: Array  # steps since the episode began
    reward: Array
    terminated: Array
    action: Array
    extras: Any = ()  # whatever else the agent noted when it acted

    @property
    def first(self) -> Array:
        return self.age == 0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Ring:
    """The latest `capacity` rows of each env. Time counts rows from the first ever added."""

    rows: Row
    count: Array  # rows added so far
    frame_shape: tuple[int, ...] = field(metadata={"static": True})
    stack: int = field(metadata={"static": True})

    @classmethod
    def empty(cls, example: Row, capacity: int, stack: int = 1) -> Self:
        """A ring for rows like `example`, whose leaves are `[env, ...]`."""
        rows = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape), x.dtype), _flat(example))
        return cls(rows, jnp.zeros((), jnp.int32), example.frame.shape[1:], stack)

    @property
    def capacity(self) -> int:
        return self.rows.age.shape[0]

    @property
    def num_envs(self) -> int:
        return self.rows.age.shape[1]

    @property
    def oldest(self) -> Array:
        """The earliest time whose whole frame stack is sure to be stored."""
        return jnp.maximum(self.count - self.capacity + self.stack - 1, 0)

    def add(self, row: Row) -> Self:
        """Append one row per env. Under `jit`, donate the ring and this happens in place."""
        slot = self.count % self.capacity
        rows = jax.tree.map(
            lambda stored, new: lax.dynamic_update_index_in_dim(stored, new, slot, 0),
            self.rows,
            _flat(row),
        )
        return replace(self, rows=rows, count=self.count + 1)

    def at(self, time: Array, env: Array) -> Row:
        """The rows at `time` and `env`, broadcast together. XLA reads only the fields in use."""
        # Two indices, because one flat offset into gigabytes of frames would overflow int32.
        index = tuple(jnp.broadcast_arrays(time % self.capacity, env))
        row = jax.tree.map(
            lambda x: x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False),
            self.rows,
        )
        return row._replace(frame=row.frame.reshape(*row.age.shape, *self.frame_shape))

    def observation(self, time: Array, env: Array) -> Array:
        """The stacks that the actor saw, `[batch, stack, *frame]`, at a batch of indices."""
        time, env = time[:, None], env[:, None]
        if self.stack > 1:
            time -= jnp.minimum(jnp.arange(self.stack)[None, ::-1], self.at(time, env).age)
        return self.at(time, env).frame


def _flat(row: Row) -> Row:
    """A flat frame is one contiguous read, and an accelerator pads none of its axes."""
    return row._replace(frame=row.frame.reshape(len(row.frame), -1))
