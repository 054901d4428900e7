"""A replay buffer for a loop of the user's own, made of the parts that the agents use."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring, Row
from rljax.replay.transitions import Transition, sample_uniform
from rljax.shapes import check_shapes


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Replay:
    """The latest steps of a batch of envs, which reset in the step after an episode's last.

    That is what envpool and Gymnasium's vector envs do. `add` and `update_priorities` work in
    place, so use only the replay that they return.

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
        observation: ArrayLike,
        action: ArrayLike,
        capacity: int,
        n_step: int = 1,
        frame_stack: int = 1,
        prioritized: bool = False,
    ) -> Self:
        """A replay with nothing in it yet.

        Args:
            observation: An example with the shape and dtype to store, `[env, *frame]`.
            action: The same for actions, `[env, ...]`.
            capacity: The env steps to keep, over all envs.
            n_step: The most steps in a transition.
            frame_stack: The number of successive frames in a sampled observation.
            prioritized: Whether to sample by priority instead of uniformly.
        """
        frame, action = jnp.asarray(observation), jnp.asarray(action)
        if not frame.ndim or frame.shape[:1] != action.shape[:1]:
            raise ValueError(
                f"observation {frame.shape} and action {action.shape} should both begin with an "
                "axis of envs, also if there is only one."
            )
        envs = len(frame)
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
        observation: Array,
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
        check_shapes((ring.num_envs, *ring.frame_shapes[0]), observation=observation)
        check_shapes(ring.rows.action.shape[1:], action=action)
        check_shapes(age.shape, reward=reward, terminated=terminated, truncated=truncated)
        frame = _stored_as(ring.rows.frame, observation, "observation")
        ring = ring.add(Row(frame, *self.arrival, _stored_as(ring.rows.action, action, "action")))
        stepped = ~self.ended
        terminated = jnp.logical_and(stepped, terminated)
        return replace(
            self,
            ring=ring,
            priorities=self.priorities and self.priorities.admit(ring, self.n_step),
            arrival=(jnp.where(stepped, age + 1, 0), reward.astype(jnp.float32), terminated),
            ended=terminated | jnp.logical_and(stepped, truncated),
        )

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
        now, later = batch.observation[:, 0], batch.next_observation[:, 0]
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


def _stored_as(stored: Array, new: Array, name: str) -> Array:
    if not jnp.can_cast(new.dtype, stored.dtype, "same_kind"):
        raise ValueError(f"{name} is {new.dtype}, but this replay was made for {stored.dtype}.")
    return new.astype(stored.dtype)
