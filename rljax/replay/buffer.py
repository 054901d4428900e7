"""A replay buffer for a loop of the user's own, made of the parts that the agents use."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree, PRNGKey
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.replay.flat_data import FlatData
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring, Row
from rljax.replay.transitions import Transition, sample_uniform
from rljax.shapes import check_shapes

_PIECE_BYTES = 2**22  # of recorded steps, that are copied at a time


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Replay:
    """The latest steps of a batch of envs, which reset in the step after an episode's last.

    That is what envpool and Gymnasium's vector envs do. `add`, `extend` and `update_priorities`
    work in place, so use only the replay that they return.

    Attributes:
        ring: The stored steps.
        priorities: Each transition's share of the samples, or None if they are uniform.
        arrival: The next row's age, reward and termination, each `[env]`.
        ended: Whether the next row is an episode's final one, `[env]`.
        n_step: The most steps in a transition.
    """

    ring: Ring
    priorities: Priorities | None
    arrival: tuple[Array, Array, Array]
    ended: Array
    n_step: int = field(metadata={"static": True})

    @classmethod
    def empty(
        cls,
        *,
        observation: ArrayTree,
        action: ArrayLike,
        capacity: int,
        n_step: int = 1,
        frame_stack: int = 1,
        prioritized: bool = False,
    ) -> Self:
        """A replay with nothing in it yet.

        Args:
            observation: An example with the shape and dtype to store, `[env, *frame]`, or a dict
                of them.
            action: The same for actions, `[env, ...]`.
            capacity: The env steps to keep, over all envs.
            n_step: The most steps in a transition.
            frame_stack: The number of successive frames in a sampled observation.
            prioritized: Whether to sample by priority instead of uniformly.
        """
        frame, action = _arrays(jnp.asarray, observation), jnp.asarray(action)
        for part in jax.tree.leaves(frame):
            if not part.ndim or part.shape[:1] != action.shape[:1]:
                raise ValueError(
                    f"observation {part.shape} and action {action.shape} should both begin with an "
                    "axis of envs, also if there is only one."
                )
        envs = len(action)
        rows = math.ceil(capacity / envs)
        if min(n_step, frame_stack) < 1 or rows < n_step + frame_stack:
            raise ValueError(
                f"n_step {n_step} and frame_stack {frame_stack} should be at least 1, and capacity "
                f"{capacity} at least their sum for each of {envs} envs."
            )
        arrival = jnp.zeros(envs, jnp.int32), jnp.zeros(envs, jnp.float32), jnp.zeros(envs, bool)
        ring = Ring.empty(Row(frame, *arrival, action), rows, frame_stack)
        priorities = Priorities.empty(rows, envs) if prioritized else None
        return cls(ring, priorities, arrival, jnp.zeros(envs, bool), n_step)

    @partial(jax.jit, donate_argnums=0)
    def add(
        self,
        *,
        observation: ArrayTree,
        action: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
    ) -> Self:
        """Store one step of every env: what it showed, what it was sent, and what came of that.

        Add every step, also those that reset. Their observation is an episode's final one.

        Args:
            observation: The frame that each env showed before the step, `[env, *frame]`.
            action: The action that it was sent, `[env, ...]`.
            reward: The step's reward, `[env]`.
            terminated: Whether the step terminated the episode, `[env]`.
            truncated: Whether the step truncated it, `[env]`.
        """
        ring, (age, *_) = self.ring, self.arrival
        for shape, part in zip(ring.frame_shapes, jax.tree.leaves(observation), strict=False):
            check_shapes((ring.num_envs, *shape), observation=part)
        check_shapes(ring.rows.action.shape[1:], action=action)
        check_shapes(age.shape, reward=reward, terminated=terminated, truncated=truncated)
        frame = jax.tree.map(partial(_stored_as, name="observation"), ring.rows.frame, observation)
        row = Row(frame, *self.arrival, _stored_as(ring.rows.action, action, "action"))
        stepped = ~self.ended
        terminated = jnp.logical_and(stepped, terminated)
        return replace(
            self._with_row(row),
            arrival=(jnp.where(stepped, age + 1, 0), reward.astype(jnp.float32), terminated),
            ended=terminated | jnp.logical_and(stepped, truncated),
        )

    def extend(
        self,
        *,
        observations: ArrayTree,
        actions: ArrayLike,
        rewards: ArrayLike,
        terminals: ArrayLike,
        timeouts: ArrayLike,
        next_observations: ArrayTree | None = None,
    ) -> Self:
        """Store recorded episodes, which follow each other along the first axis as in D4RL.

        No transition crosses from one episode to the next. Those that `add` had begun are cut.

        Args:
            observations: The frame before each step, `[step, *frame]`.
            actions: Each step's action, `[step, ...]`.
            rewards: Each step's reward, `[step]`.
            terminals: Whether the step terminated its episode, `[step]`.
            timeouts: Whether the step truncated it, `[step]`.
            next_observations: The frame after each step. Without them, a step that ends its
                episode without terminating it is left out.
        """
        given = observations, actions, rewards, terminals, timeouts, next_observations
        data, ring = FlatData(*(_arrays(np.asarray, x) for x in given)), self.ring
        example = jax.eval_shape(ring.at, ring.count, jnp.arange(ring.num_envs))
        data.check_shapes(example)
        data.check_finite()
        if not len(data.actions):
            return self
        step, age = data.layout(ring.num_envs, spare=self.n_step - 1)
        if (needed := len(step) + ring.stack - 1) > ring.capacity:
            raise ValueError(f"These steps need a capacity of {needed * ring.num_envs:,}.")
        row_bytes = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(example))
        replay, size = self, min(len(step), math.ceil(_PIECE_BYTES / row_bytes))
        for start in range(0, len(step), size):
            # The last piece is filled up to the same size, so that one program serves.
            piece = np.arange(start, start + size).clip(max=len(step) - 1)
            rows = data.rows(step[piece], age[piece])
            rows = jax.tree.map(lambda x, like: x.astype(like.dtype, copy=False), rows, example)
            replay = jax.block_until_ready(replay._with_rows(rows, min(size, len(step) - start)))
        return replay

    @partial(jax.jit, static_argnames="batch_size")
    def sample(
        self, key: PRNGKey, batch_size: int, *, gamma: ArrayLike = 0.99, beta: ArrayLike = 0.4
    ) -> Transition:
        """Transitions, with replacement.

        Observations are `[batch, *frame]`, or `[batch, frame_stack, *frame]` if stacked.

        Args:
            key: A random key.
            batch_size: The number of transitions, a Python integer.
            gamma: The discount, a scalar.
            beta: The exponent of the importance weights, a scalar. A uniform replay ignores it.
        """
        if self.priorities is None:
            batch = sample_uniform(self.ring, key, batch_size, self.n_step, gamma)
        else:
            batch = self.priorities.sample(self.ring, key, batch_size, self.n_step, gamma, beta)
        if self.ring.stack > 1:
            return batch
        now, later = jax.tree.map(lambda x: x[:, 0], (batch.observation, batch.next_observation))
        return batch._replace(observation=now, next_observation=later)

    @partial(jax.jit, donate_argnums=0)
    def update_priorities(self, index: Array, priority: Array, *, alpha: ArrayLike = 0.6) -> Self:
        """From now on, draw the transitions of a batch's `index` as `|priority| ** alpha`.

        Args:
            index: A sampled batch's `index`, `[batch, 2]`.
            priority: Each transition's new priority, such as its TD error, `[batch]`.
            alpha: The exponent of the priorities, a scalar.
        """
        if self.priorities is None:
            raise ValueError("This replay is uniform. Make it with prioritized=True.")
        priorities = self.priorities.update(self.ring, index, priority, self.n_step, alpha)
        return replace(self, priorities=priorities)

    def _with_row(self, row: Row) -> Self:
        ring = self.ring.add(row)
        priorities = self.priorities and self.priorities.admit(ring, self.n_step)
        return replace(self, ring=ring, priorities=priorities)

    @partial(jax.jit, donate_argnums=0)
    def _with_rows(self, rows: Row, count: int) -> Self:
        def add(time: Array, replay: Self) -> Self:
            return replay._with_row(jax.tree.map(lambda x: x[time], rows))

        cut = replace(self, arrival=jax.tree.map(jnp.zeros_like, self.arrival))
        return lax.fori_loop(0, count, add, cut)


def _arrays(convert: Callable[[Any], Any], tree: Any) -> Any:
    return jax.tree.map(convert, tree, is_leaf=lambda x: isinstance(x, list))


def _stored_as(stored: Array, new: Array, name: str) -> Array:
    if not jnp.can_cast(new.dtype, stored.dtype, "same_kind"):
        raise ValueError(f"{name} is {new.dtype}, but this replay was made for {stored.dtype}.")
    return new.astype(stored.dtype)
