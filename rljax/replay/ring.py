"""One ring of time steps, `[time, env]`, which stores each frame once."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from chex import ArrayTree
from jax import Array, lax
from jax.tree_util import Partial


class Row(NamedTuple):
    """A frame, how the env arrived at it, and what the agent did there.

    An episode's final frame is an ordinary row, whose action the env ignored. So two successive
    rows of an env are a transition unless the later one is `first`.

    Attributes:
        frame: What the env showed: an array, or a pytree of them.
        age: The steps since the episode began.
        reward: The reward of the step that led here.
        terminated: Whether that step terminated the episode.
        action: The action taken at this frame.
        extras: Whatever else the agent noted when it acted, as a pytree.
    """

    frame: Any
    age: Array
    reward: Array
    terminated: Array
    action: Array
    extras: Any = ()

    @property
    def first(self) -> Array:
        """Whether the row begins an episode."""
        return self.age == 0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Ring:
    """The latest `capacity` rows of each env. Time counts rows from the first ever added.

    Attributes:
        rows: The storage, whose leaves are `[capacity, env, ...]`. Frames are flat.
        count: The number of rows added so far.
        frame_shapes: The shape of each leaf of a frame.
        stack: The number of successive frames in an observation.
        view: What `observation` passes stacks through, such as a normaliser.
        reward_unit: What `at` divides rewards by.
    """

    rows: Row
    count: Array
    frame_shapes: tuple[tuple[int, ...], ...] = field(metadata={"static": True})
    stack: int = field(metadata={"static": True})
    view: Partial | None = None
    reward_unit: Array | None = None

    @classmethod
    def empty(cls, example: Row, capacity: int, stack: int = 1) -> Self:
        """A ring with nothing in it yet.

        Args:
            example: A row with the shapes and dtypes to store, whose leaves are `[env, ...]`.
            capacity: The rows to keep for each env.
            stack: The number of successive frames in an observation.
        """
        rows = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape), x.dtype), _flat(example))
        shapes = tuple(x.shape[1:] for x in jax.tree.leaves(example.frame))
        return cls(rows, jnp.zeros((), jnp.int32), shapes, stack)

    @property
    def capacity(self) -> int:
        """The rows that it keeps for each env."""
        return self.rows.age.shape[0]

    @property
    def num_envs(self) -> int:
        """The number of envs."""
        return self.rows.age.shape[1]

    @property
    def oldest(self) -> Array:
        """The earliest time whose whole frame stack is sure to be stored."""
        return jnp.maximum(self.count - self.capacity + self.stack - 1, 0)

    def add(self, row: Row) -> Self:
        """Append one row per env. Under `jit`, donate the ring and this happens in place.

        Args:
            row: The new row, whose leaves are `[env, ...]`.
        """
        slot = self.count % self.capacity
        rows = jax.tree.map(
            lambda stored, new: lax.dynamic_update_index_in_dim(stored, new, slot, 0),
            self.rows,
            _flat(row),
        )
        return replace(self, rows=rows, count=self.count + 1)

    def at(self, time: Array, env: Array) -> Row:
        """The rows at `time` and `env`, broadcast together. XLA reads only the fields in use.

        Args:
            time: Each row's time, in any shape.
            env: Each row's env, in a shape that broadcasts with that.
        """
        # Two indices, because one flat offset into gigabytes of frames would overflow int32.
        index = tuple(jnp.broadcast_arrays(time % self.capacity, env))
        row = jax.tree.map(
            lambda x: x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False),
            self.rows,
        )
        leaves, structure = jax.tree.flatten(row.frame)
        pairs = zip(leaves, self.frame_shapes, strict=True)
        frame = jax.tree.unflatten(
            structure, [x.reshape(row.age.shape + shape) for x, shape in pairs]
        )
        return row._replace(frame=frame, reward=self.in_units(row.reward))

    def observation(self, time: Array, env: Array) -> ArrayTree:
        """The stacks that the actor saw, `[batch, stack, *frame]`, at a batch of indices.

        Args:
            time: The time of each stack's newest frame, `[batch]`.
            env: Each stack's env, `[batch]`.
        """
        time, env = time[:, None], env[:, None]
        if self.stack > 1:
            time -= jnp.minimum(jnp.arange(self.stack)[None, ::-1], self.at(time, env).age)
        return self.seen(self.at(time, env).frame)

    def seen(self, stacks: ArrayTree) -> ArrayTree:
        """Stored `stacks`, through the `view`."""
        return stacks if self.view is None else self.view(stacks)

    def in_units(self, reward: Array) -> Array:
        """A stored `reward`, divided by the `reward_unit`."""
        return reward if self.reward_unit is None else reward / self.reward_unit


def _flat(row: Row) -> Row:
    """A flat frame is one contiguous read, and an accelerator pads none of its axes."""
    return row._replace(frame=jax.tree.map(lambda x: x.reshape(len(x), -1), row.frame))
