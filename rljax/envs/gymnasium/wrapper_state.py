"""Refusing wrappers that learn from one episode to the next, such as running normalisers.

Each copy of the env would learn its own numbers, evaluation's would start afresh, and neither a
checkpoint nor a policy would hold them.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import gymnasium
from gymnasium.utils.env_checker import data_equivalence

from rljax.envs.gymnasium import random_play
from rljax.envs.gymnasium.global_random import seeded
from rljax.envs.gymnasium.wrappers import layers, only_counts
from rljax.envs.spec import EnvSpec
from rljax.errors import UsageError

_REPLAYED_STEPS = 4
_FOR_OBSERVATIONS = "normalize_observations"
_FOR_REWARDS = "normalize_rewards or reward_scale"


def refuse_running_statistics(name: str, stack: Sequence[Any]) -> None:
    """Finds a running mean and variance by its attributes, even if no short trial would move it."""
    for wrapper in (layer for layer in stack if layers(layer)[1:]):
        if any(map(_is_running_moments, vars(wrapper).values())):
            of_rewards = "reward" in type(wrapper).__name__.lower()
            if of_rewards or getattr(wrapper, "update_running_mean", True):
                raise _refusal(name, wrapper, _FOR_REWARDS if of_rewards else _FOR_OBSERVATIONS)


def refuse_memory(env: gymnasium.Env, make: Callable[[], gymnasium.Env], spec: EnvSpec) -> None:
    """Finds any other by playing one episode's start twice. `env` has had one reset."""
    stack = layers(env)
    if all(map(only_counts, stack[:-1])):
        return
    first, second = _shown_by_layer(stack, spec), _shown_by_layer(stack, spec)
    differing = [i for i in range(len(stack)) if not data_equivalence(first[i], second[i])]
    if not differing or differing[-1] == len(stack) - 1:  # the env itself does not repeat
        return
    with seeded():
        fresh = make()
    with closing(fresh):
        with seeded():
            fresh.reset(seed=0)
        if data_equivalence(_shown_by_layer(layers(fresh), spec), first):  # so it is not noise
            either = f"{_FOR_OBSERVATIONS}, {_FOR_REWARDS}"
            raise _refusal(spec.name, stack[differing[-1]], either)


def _is_running_moments(part: Any) -> bool:
    own = getattr(part, "__dict__", {})
    return "mean" in own and "count" in own and not isinstance(part, gymnasium.Env)


def _refusal(name: str, wrapper: Any, instead: str) -> UsageError:
    return UsageError(
        f"{name} has the wrapper {type(wrapper).__name__}, which changes from one episode to the "
        "next. Evaluation and the saved policy would not share what it has learned. "
        f"Remove it and use {instead}, or if that is as you mean it, turn on stateful_wrappers."
    )


def _shown_by_layer(stack: list[Any], spec: EnvSpec) -> list[list]:
    """The observations and rewards that leave each layer in a few seeded steps."""
    recorders = [_Recorder(layer) for layer in stack]
    for wrapper, inner in zip(stack[:-1], recorders[1:], strict=True):
        wrapper.env = inner
    try:
        random_play.play(recorders[0], spec, _REPLAYED_STEPS + 1)
    finally:
        for wrapper, inner in zip(stack[:-1], recorders[1:], strict=True):
            wrapper.env = inner.env
    return [recorder.shown for recorder in recorders]


class _Recorder(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.shown: list = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)  # for a wrapper that reads its own `env`

    def reset(self, **arguments: Any) -> Any:
        reply = self.env.reset(**arguments)
        self.shown.append(copy.deepcopy(reply[0]))
        return reply

    def step(self, action: Any) -> Any:
        reply = self.env.step(action)
        self.shown.append(copy.deepcopy(list(reply[:2])))
        return reply
