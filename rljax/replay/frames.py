"""The frame stack that an actor sees. `Ring.observation` rebuilds the same one later."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from chex import ArrayTree
from jax import Array


class Masked(NamedTuple):
    """A frame or an observation of an env that also says which actions are legal.

    Attributes:
        seen: What a network should see: an array, or a pytree of them.
        legal: Which actions are legal, `[..., actions]`.
    """

    seen: ArrayTree
    legal: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Recalled:
    """A batch of observations for a recurrent network, with all that led up to them.

    Attributes:
        memory: What the actor had before each sequence, `[sequence, size]`.
        steps: The stacks that it then saw, `[sequence, step, stack, ...]`.
        first: Which of those begin an episode, `[sequence, step]`.
        position: The steps that are the batch's observations, `[sequence, observations]`.
        burn_in: The number of leading steps through which no gradient flows.
    """

    memory: Array
    steps: ArrayTree
    first: Array
    position: Array
    burn_in: int = field(default=0, metadata={"static": True})

    @classmethod
    def now(cls, memory: Array, observation: ArrayTree, first: Array) -> Self:
        """Sequences of one step, from a batch's `memory`, `observation` and `first`."""
        steps, first = jax.tree.map(lambda x: x[:, None], (observation, first))
        return cls(memory, steps, first, jnp.zeros(first.shape, jnp.int32))


def without_past(observation: ArrayTree) -> ArrayTree:
    """A plain batch of stacks, from an `observation` that may be `Recalled`."""
    if not isinstance(observation, Recalled):
        return observation
    index = jnp.arange(len(observation.position))[:, None], observation.position
    return jax.tree.map(lambda x: x[index].reshape(-1, *x.shape[2:]), observation.steps)


def legal_actions(observation: ArrayTree) -> Array | None:
    """The newest mask, `[batch, actions]`, of a batch of stacks, or None if the env has none.

    Args:
        observation: A batch of stacks, `[batch, stack, ...]`, which may be `Masked`.
    """
    observation = without_past(observation)
    return observation.legal[:, -1] if isinstance(observation, Masked) else None


def unmasked(observation: ArrayTree) -> Any:
    """What a network should see.

    Args:
        observation: A frame or an observation, which may be `Masked`.
    """
    return observation.seen if isinstance(observation, Masked) else observation


class FrameStack(NamedTuple):
    """The latest frames of each env, oldest first. An episode's first frame fills the stack.

    A frame is an array, or a pytree of them.

    Attributes:
        frames: The stacks, `[env, depth, *frame]`.
        age: The steps since the episode began, `[env]`.
    """

    frames: ArrayTree
    age: Array

    @classmethod
    def empty(cls, frame: ArrayTree, depth: int) -> Self:
        """Stacks of zeros.

        Args:
            frame: An example with the shapes and dtypes to hold, `[env, *frame]`.
            depth: The number of frames in a stack.
        """
        frames = jax.tree.map(lambda x: jnp.zeros((len(x), depth, *x.shape[1:]), x.dtype), frame)
        return cls(frames, jnp.zeros(len(jax.tree.leaves(frame)[0]), jnp.int32))

    @property
    def newest(self) -> ArrayTree:
        """Each env's latest frame, `[env, *frame]`."""
        return jax.tree.map(lambda x: x[:, -1], self.frames)

    def push(self, frame: ArrayTree, first: Array) -> FrameStack:
        """The stack after one more frame.

        Args:
            frame: Each env's new frame, `[env, *frame]`.
            first: Whether it begins an episode, `[env]`.
        """

        def push(frames: Array, frame: Array) -> Array:
            newest = frame[:, None]
            refill = jnp.expand_dims(first, range(1, newest.ndim))
            return jnp.concatenate([jnp.where(refill, newest, frames[:, 1:]), newest], 1)

        return FrameStack(jax.tree.map(push, self.frames, frame), jnp.where(first, 0, self.age + 1))
