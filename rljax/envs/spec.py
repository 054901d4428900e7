"""What an agent needs to know of an env, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import jax
import jax.numpy as jnp
from chex import ArrayTree

from rljax.envs.action_spaces import Actions, ContinuousActions
from rljax.replay import Masked

MASK_KEY = "action_mask"
# What envs call their mask: keys of an observation or an info, and then methods.
MASK_KEYS = (
    *(MASK_KEY, "action_masks", "legal_action_mask", "legal_actions_mask", "valid_action_mask"),
    *("action_masks()", "action_mask()", "valid_action_mask()", "legal_action_mask()"),
)


@dataclass(frozen=True)
class Field:
    """One array of a frame.

    Attributes:
        shape: Its shape, without an axis of envs.
        dtype: The dtype in which it is stored.
        scale: The largest value, if it holds bytes.
        counts: For each int32, the number of categories that it is one of.
        starts: For each int32, the first of those categories.
    """

    shape: tuple[int, ...]
    dtype: Literal["float32", "uint8", "int32"]
    scale: float = 1.0
    counts: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()

    def __str__(self) -> str:
        if self.counts:
            return (
                f"MultiDiscrete({list(self.counts)})"
                if self.shape
                else f"Discrete({self.counts[0]})"
            )
        return f"{'x'.join(map(str, self.shape)) or 'scalar'} {self.dtype}"

    @property
    def channel_axis(self) -> int | None:
        """0 or -1 if there are three axes: the one that differs from a square, else the shorter."""
        if len(self.shape) != 3:
            return None
        first, middle, last = self.shape
        if middle in (first, last):
            return -1 if middle == first else 0
        return 0 if first < last else -1

    @property
    def sides(self) -> tuple[int, ...]:
        """The height and width, or nothing if this cannot be a picture."""
        if self.counts or len(self.shape) not in (2, 3):
            return ()
        return self.shape[1:] if self.channel_axis == 0 else self.shape[:2]


# None stands for a part that agents do not see, such as text.
type Frame = Field | dict[str, Frame] | tuple[Frame, ...] | None


@dataclass(frozen=True)
class EnvSpec:
    """An env's frames and actions. An agent observes the last `stack` frames.

    Attributes:
        name: The env's name in messages.
        raw: The fields of an observation, as the env gives it.
        frame: The fields of a frame, as the agent sees it.
        actions: The kind of action, with its sizes or bounds.
        mask: Where the env lists its legal actions, or None if no mask is obeyed.
        stack: The number of successive frames in an observation.
        mask_key: The mask's key or method, which is one of `MASK_KEYS`.
    """

    name: str
    raw: Frame
    frame: Frame
    actions: Actions
    mask: Literal["observation", "info"] | None = None
    stack: int = 1
    mask_key: str = MASK_KEY

    @property
    def mask_place(self) -> str:
        """Where the mask is, in words for a message."""
        key = self.mask_key
        return f"its method {key}" if key.endswith("()") else f"{key} in the {self.mask}"

    def frames(self, *batch: int) -> ArrayTree:
        """Zeros in the shapes and dtypes of what the loop stores of each step.

        Args:
            *batch: The lengths of the leading axes.
        """
        seen = jax.tree.map(lambda field: jnp.zeros(batch + field.shape, field.dtype), self.frame)
        if self.mask is None or isinstance(self.actions, ContinuousActions):
            return seen
        return Masked(seen, jnp.ones((*batch, self.actions.count), bool))

    def observations(self, batch: int) -> ArrayTree:
        """The same as `frames` for a batch of stacks, `[batch, stack, *frame]`.

        Args:
            batch: The number of stacks.
        """
        return self.frames(batch, self.stack)


def fields(frame: Frame) -> Iterator[tuple[tuple[str | int, ...], Field]]:
    """Each field, and the keys that lead to it in an observation."""
    for path, field in jax.tree.leaves_with_path(frame):
        yield tuple(entry.key if hasattr(entry, "key") else entry.idx for entry in path), field


def pick(frame: Frame, observation: Any) -> Any:
    """The parts of an env's `observation` that `frame` lists, in its structure."""
    match frame:
        case dict():
            return {key: part and pick(part, observation[key]) for key, part in frame.items()}
        case tuple():
            return tuple(pick(part, observation[index]) for index, part in enumerate(frame))
    return frame and observation


def describe(frame: Frame) -> str:
    match frame:
        case dict():
            return f"{{{', '.join(f'{key}: {describe(part)}' for key, part in frame.items())}}}"
        case tuple():
            return f"({', '.join(map(describe, frame))})"
    return str(frame or "unseen")
