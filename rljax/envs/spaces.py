"""From Gymnasium's spaces to a spec."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from gymnasium import Space, spaces

from rljax.envs.action_spaces import (
    Actions,
    ContinuousActions,
    DiscreteActions,
    MultiDiscreteActions,
)
from rljax.envs.spec import EnvSpec, Field, Frame
from rljax.errors import UsageError

MAX_CATEGORIES = 1_000_000


def spec_from_spaces(
    name: str,
    observations: Space,
    actions: Space,
    info: Mapping[str, Any],
    mask_keys: Sequence[str],
) -> EnvSpec:
    """Describe an env from its spaces and a first `info`, or refuse it."""
    frame, kind = _frame(name, observations), actions_from_space(name, actions)
    if not jax.tree.leaves(frame):
        raise UsageError(
            f"{name} has {type(observations).__name__} observations without any numbers. "
            "rljax needs Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple."
        )
    parts = frame if isinstance(frame, dict) else {}
    key = next((key for key in mask_keys if parts.get(key) or key in info), None)
    if key is None or isinstance(kind, ContinuousActions):
        return EnvSpec(name, frame, frame, kind)
    if in_frame := parts.get(key):
        size = sum(math.prod(field.shape) for field in jax.tree.leaves(in_frame))
    else:
        size = flat_mask(info[key]).size
    if size != kind.total:
        raise UsageError(
            f"{name} has an {key} of {size} entries, but {kind} needs {kind.total}. "
            "To ignore it, turn action_mask off."
        )
    return EnvSpec(name, frame, frame, kind, "observation" if in_frame else "info", mask_key=key)


def flat_mask(mask: Any) -> np.ndarray:
    """One env's mask. That of several choices may have a part for each."""
    return np.concatenate(mask, None) if isinstance(mask, tuple | list) else np.ravel(mask)


def _frame(name: str, space: Space) -> Frame:
    match space:
        case spaces.Dict() if all(isinstance(key, str) for key in space):
            return {key: _frame(name, space[key]) for key in sorted(space)}
        case spaces.Dict():
            raise UsageError(f"{name} has Dict observations whose keys are not all text.")
        case spaces.Tuple():
            return tuple(_frame(name, part) for part in space)
        case spaces.Discrete() | spaces.MultiDiscrete():
            return Field(space.shape, "int32", 1.0, *_categories(name, space))
        case spaces.Box() if space.dtype in (np.uint8, bool):
            return Field(space.shape, "uint8", float(space.high.max(initial=1)))
        case spaces.MultiBinary():
            return Field(space.shape, "uint8")
        case spaces.Box():
            return Field(space.shape, "float32")
        case spaces.Graph() | spaces.Sequence() | spaces.OneOf():
            raise UsageError(
                f"{name} has {type(space).__name__} observations, whose size varies. "
                "Pad them into a Box."
            )
    return None


def actions_from_space(name: str, space: Space) -> Actions:
    match space:
        case spaces.Discrete():
            (count,), (start,) = _categories(name, space)
            return DiscreteActions(count, start)
        case spaces.Box() if space.dtype.kind == "f":
            return _continuous(name, space)
        case spaces.Box() | spaces.MultiDiscrete() | spaces.MultiBinary():
            return MultiDiscreteActions(space.shape, *_categories(name, space))
    raise UsageError(
        f"{name} has {type(space).__name__} actions, "
        "but rljax needs Discrete, MultiDiscrete, MultiBinary or Box."
    )


def _categories(name: str, space: Space) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """How many values each integer can take, and the first."""
    match space:
        case spaces.Discrete():
            pair = space.n, space.start
        case spaces.MultiDiscrete():
            pair = space.nvec, space.start
        case spaces.MultiBinary():
            pair = np.full(space.shape, 2), np.zeros(space.shape)
        case _:
            pair = space.high.astype(float) - space.low + 1, space.low
    counts, starts = (tuple(map(int, np.ravel(x))) for x in pair)
    if sum(counts) > MAX_CATEGORIES:
        raise UsageError(
            f"{name} has {space}, which is over the limit of {MAX_CATEGORIES:,} values."
        )
    return counts, starts


def _continuous(name: str, space: spaces.Box) -> ContinuousActions:
    if not (np.abs([space.low, space.high]) < np.finfo(np.float32).max).all():
        raise UsageError(f"{name} has unbounded actions. Give its action space finite bounds.")
    # Rounded inwards, so that a float32 action is also within bounds that are float64.
    low, high = space.low.astype(np.float32), space.high.astype(np.float32)
    low = np.where(low < space.low, np.nextafter(low, high), low)
    high = np.where(high > space.high, np.nextafter(high, low), high)
    return ContinuousActions(space.shape, tuple(low.ravel().tolist()), tuple(high.ravel().tolist()))
