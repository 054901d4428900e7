"""What a Gymnasium env's wrappers hide: its bounds, its time limit and its mask."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import Space, spaces, wrappers
from gymnasium.vector import VectorActionWrapper, VectorEnv, VectorWrapper

from rljax.errors import UsageError
from rljax.references import signature_of

_CHANGE_ACTIONS = gymnasium.ActionWrapper, VectorActionWrapper
_ONLY_CLIP = wrappers.ClipAction, wrappers.vector.ClipAction
_ONLY_COUNT = (
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)


def layers(env: Any) -> list[Any]:
    """Its wrappers from the outside in, and last the env itself."""
    wraps = isinstance(env, gymnasium.Wrapper | VectorWrapper)
    return [env, *layers(env.env)] if wraps else [env]


def only_counts(layer: Any) -> bool:
    """Whether it is a wrapper that is known to leave observations, rewards and actions alone."""
    return type(layer) in _ONLY_COUNT or isinstance(layer, _MaskInInfo)


def is_gymnasiums_own(env: gymnasium.Env) -> bool:
    *outer, inner = layers(env)
    return all(map(only_counts, outer)) and type(inner).__module__.startswith("gymnasium.envs.")


def spaces_of(layer: Any) -> tuple[Space, Space]:
    """One env's observations and actions."""
    if isinstance(layer, VectorEnv):
        return layer.single_observation_space, layer.single_action_space
    return layer.observation_space, layer.action_space


def bounded_actions(name: str, stack: Sequence[Any]) -> Space:
    """The outer action space, but with the bounds that `ClipAction` replaces by infinite ones."""
    for layer in stack:
        space = spaces_of(layer)[1]
        if not isinstance(space, spaces.Box) or np.isfinite([space.low, space.high]).all():
            break
        if isinstance(layer, _CHANGE_ACTIONS) and not isinstance(layer, _ONLY_CLIP):
            raise UsageError(
                f"{name} has unbounded actions in its wrapper {type(layer).__name__}. "
                "Give that wrapper's action space finite bounds."
            )
    return space


def time_limits(stack: Sequence[Any]) -> list[tuple[int, str]]:
    """Each that a layer declares, with that layer's class."""
    limits = ((vars(layer).get("_max_episode_steps"), type(layer).__name__) for layer in stack)
    return [(steps, kind) for steps, kind in limits if steps]


class HiddenMask(NamedTuple):
    """One that a method gives, or that is in an observation which a wrapper then changes."""

    key: str  # which for a method ends in ()
    depth: int  # of its layer

    @property
    def method(self) -> str | None:
        return self.key.removesuffix("()") if self.key.endswith("()") else None

    def put_in_info(self, env: gymnasium.Env) -> gymnasium.Env:
        *outer, owner = layers(env)[: self.depth + 1]
        if self.method:  # asked from outside, since a wrapper may take further steps of its own
            method = getattr(owner, self.method)
            return _MaskInInfo(env, self.key, lambda _: method())
        outer[-1].env = _MaskInInfo(owner, self.key, lambda observation: observation[self.key])
        return env


def hidden_mask(name: str, stack: Sequence[Any], keys: Sequence[str]) -> HiddenMask | None:
    """The outermost by one of these names."""
    found = (HiddenMask(key, depth) for depth in range(len(stack)) for key in keys)
    mask = next((mask for mask in found if _has(stack[mask.depth], mask)), None)
    if mask is None:
        return None
    actions = spaces_of(stack[mask.depth])[1]
    for layer in stack[: mask.depth]:
        if isinstance(layer, _CHANGE_ACTIONS) or spaces_of(layer)[1] != actions:
            raise UsageError(
                f"{name} has its {mask.key} inside {type(layer).__name__}, which changes the "
                "actions. Give that wrapper its own action_masks(), or turn action_mask off."
            )
    return mask


def _has(layer: Any, mask: HiddenMask) -> bool:
    if not mask.method:
        observations = spaces_of(layer)[0]
        return isinstance(observations, spaces.Dict) and mask.key in observations.spaces
    if not callable(inspect.getattr_static(layer, mask.method, None)):
        return False
    try:
        signature_of(getattr(layer, mask.method)).bind()
    except TypeError:  # it takes a state, as Taxi's does
        return False
    return True


class _MaskInInfo(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, key: str, read: Callable[[Any], Any]) -> None:
        super().__init__(env)
        self._key, self._read = key, read

    def reset(self, **arguments: Any) -> tuple:
        observation, info = self.env.reset(**arguments)
        return observation, {**info, self._key: self._read(observation)}

    def step(self, action: Any) -> tuple:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not terminated:  # where it has no effect, and an env may not be able to tell
            info = {**info, self._key: self._read(observation)}
        return observation, reward, terminated, truncated, info
