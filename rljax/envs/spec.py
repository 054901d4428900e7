"""What an agent needs to know of an env, as plain data."""

import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import Space, spaces
from jax import Array

from rljax.errors import UsageError


@dataclass(frozen=True)
class DiscreteActions:
    """Agents choose an index from 0, whatever number the env starts at."""

    count: int
    start: int = 0

    def __str__(self) -> str:
        return f"Discrete({self.count})"

    def zeros(self, batch: int) -> Array:
        return jnp.zeros(batch, jnp.int32)

    def to_env(self, action: Array) -> Array:
        """The env's own actions. None is out of range, which could crash envpool."""
        return action.clip(0, self.count - 1).astype(jnp.int32) + self.start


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


@dataclass(frozen=True)
class EnvSpec:
    """An env's frames and actions. An agent observes the last `stack` frames."""

    name: str
    frame_shape: tuple[int, ...]
    frame_dtype: str
    actions: DiscreteActions | ContinuousActions
    stack: int = 1
    scale: float = 1.0  # the largest value of a frame of bytes
    categories: tuple[int, int] | None = None  # how many and the first, if frames are Discrete

    def observations(self, batch: int) -> Array:
        """Zeros in the shape and dtype of a batch of observations."""
        return jnp.zeros((batch, self.stack, *self.frame_shape), self.frame_dtype)


def spec_from_spaces(name: str, observations: Space, actions: Space, stack: int) -> EnvSpec:
    """Describe an env from its Gymnasium spaces, or refuse it."""
    frames: dict[str, Any]
    match observations:
        case spaces.Discrete():
            categories = int(observations.n), int(observations.start)
            frames = {"frame_dtype": "int32", "categories": categories}
        case spaces.Box() if observations.dtype == np.uint8:
            frames = {"frame_dtype": "uint8", "scale": float(observations.high.max(initial=1))}
        case spaces.Box() | spaces.MultiBinary():
            frames = {"frame_dtype": "float32"}
        case _:
            raise UsageError(
                f"{name} has {type(observations).__name__} observations, but rljax needs Box, "
                "Discrete or MultiBinary. Wrap it in gymnasium.wrappers.FlattenObservation."
            )
    shape = observations.shape or ()
    return EnvSpec(name, shape, actions=_actions(name, actions), stack=stack, **frames)


def _actions(name: str, space: Space) -> DiscreteActions | ContinuousActions:
    if isinstance(space, spaces.Discrete):
        return DiscreteActions(int(space.n), int(space.start))
    if not (isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)):
        raise UsageError(
            f"{name} has {type(space).__name__} actions of {space.dtype}, "
            "but rljax needs Discrete or a Box of floats."
        )
    if not space.is_bounded():
        raise UsageError(f"{name} has unbounded actions. Give its action space finite bounds.")
    low, high = (tuple(bound.ravel().tolist()) for bound in (space.low, space.high))
    return ContinuousActions(space.shape, low, high)
