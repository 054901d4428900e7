"""Short random runs of a Python env, which find its speed and its faults before training does."""

import copy
import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium
import jax
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from rljax.envs.action_spaces import Actions, ContinuousActions, DiscreteActions
from rljax.envs.gymnasium import replies
from rljax.envs.gymnasium.global_random import seeded
from rljax.envs.hosted import Host
from rljax.envs.spaces import flat_mask
from rljax.envs.spec import EnvSpec

_TIMED_STEPS, _TIMED_SECONDS = 9, 0.2
_CHECKED_STEPS, _CHECKED_SECONDS = 500, 3.0


class StepTime(NamedTuple):
    seconds: float
    busy: float  # the share of them that it used a core, as opposed to waiting


def step_time(host: Host, spec: EnvSpec) -> StepTime:
    """The median of a few steps."""
    random = np.random.default_rng(0)
    times: list[tuple[float, float]] = []
    host.start(None)
    outcome, _ = host.wait()
    while len(times) < _TIMED_STEPS and sum(seconds for seconds, _ in times) < _TIMED_SECONDS:
        masks = outcome.observation[spec.mask_key] if spec.mask == "observation" else outcome.mask
        rows = (jax.tree.map(lambda x, i=i: x[i], masks) for i in range(len(outcome.over)))
        action = np.array([_random_action(spec.actions, mask, random) for mask in rows])
        started = time.perf_counter(), time.process_time()
        host.start(action)
        outcome, _ = host.wait()
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    seconds, busy = map(statistics.median, zip(*times, strict=True))
    return StepTime(seconds, min(1.0, busy / seconds))


def problems(make: Callable[[], gymnasium.Env], spec: EnvSpec) -> list[str]:
    """What is wrong with an env, though not enough to stop a run."""
    with closing(make()) as env, warnings.catch_warnings(action="ignore"):
        steps = play(env, spec, _CHECKED_STEPS)
        again = play(env, spec, len(steps))
        outside = [x for x, *_ in steps if not _contains(env.observation_space, x)]
    found = []
    if outside:
        found.append(
            f"{len(outside)} of {len(steps)} observations were outside the observation space, "
            f"such as {np.array2string(np.asarray(outside[0]), threshold=8, precision=3)[:200]}."
        )
    if not data_equivalence(steps[: len(again)], again):
        found.append(
            "The same seed and actions gave different steps, so runs will not repeat. In reset, "
            "call super().reset(seed=seed), clear all state, and draw from self.np_random."
        )
    if any(stuck for *_, stuck in steps):
        found.append(f"Within an episode, its {spec.mask_key} allowed no action at all.")
    return found


@seeded()
def play(env: gymnasium.Env, spec: EnvSpec, most: int) -> list[tuple[Any, float, bool]]:
    """Each step's observation and reward, and whether no action was legal there."""
    random, started = np.random.default_rng(0), time.perf_counter()
    steps: list[tuple[Any, float, bool]] = []
    (observation, info), reward, ended = replies.reset(spec.name, env, 0), 0.0, False
    while len(steps) < most and time.perf_counter() - started < _CHECKED_SECONDS:
        holder = observation if spec.mask == "observation" else info
        mask = holder.get(spec.mask_key) if spec.mask and not ended else None
        stuck = mask is not None and not flat_mask(mask).any()
        steps.append((copy.deepcopy(observation), float(np.sum(reward)), stuck))
        if ended:
            (observation, info), reward, ended = replies.reset(spec.name, env, None), 0.0, False
        else:
            action = np.asarray(_random_action(spec.actions, mask, random), env.action_space.dtype)
            observation, reward, *flags, info = replies.step(spec.name, env, action[()])
            ended = any(flags)
    return steps


def _contains(space: gymnasium.Space, observation: Any) -> bool:
    """Unlike `space.contains`, minds only the values. Another dtype is cast without harm."""
    if isinstance(space, gymnasium.spaces.Box):
        return bool(np.all((space.low <= observation) & (observation <= space.high)))
    if isinstance(space, gymnasium.spaces.Dict):
        return all(_contains(part, observation[key]) for key, part in space.items())
    if isinstance(space, gymnasium.spaces.Tuple):
        return all(map(_contains, space, observation, strict=False))
    return space.contains(observation)


def _random_action(actions: Actions, mask: Any, random: np.random.Generator) -> Any:
    """A legal one, in the env's units."""
    if isinstance(actions, ContinuousActions):
        return random.uniform(actions.low, actions.high).reshape(actions.shape)
    scores = random.random(actions.total) + (0 if mask is None else flat_mask(mask) != 0)
    if isinstance(actions, DiscreteActions):
        return actions.start + max(actions.kept or range(actions.total), key=scores.__getitem__)
    best = [part.argmax() for part in np.split(scores, np.cumsum(actions.counts)[:-1])]
    return np.add(best, actions.starts).reshape(actions.shape)
