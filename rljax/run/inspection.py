"""`rljax.inspect`: what an env is, what fits it, how it plays at random, and what is wrong."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rljax.agents import AGENTS
from rljax.config.presets import family_values
from rljax.config.resolving import Config, merge
from rljax.envs import (
    ContinuousActions,
    DiscreteActions,
    EnvFactory,
    EnvOptions,
    EnvSpec,
    preset_keys,
)
from rljax.envs.interface import NO_LIMIT
from rljax.envs.spec import describe
from rljax.errors import UsageError
from rljax.files import user_path
from rljax.learning.architecture import observation_kind
from rljax.loop import Actor, EvaluationLoop, compile_program
from rljax.loop.env_seeds import EVALUATION, env_seeds
from rljax.loop.pacing import Pace
from rljax.policy.pictures import draw_moment
from rljax.policy.video import Moment, play, write_video

_EPISODES, _SECONDS = 100, 2.0  # the random run stops at the first of these
_VIDEO_STEPS, _VIDEO_SECONDS = 1_000, 20.0
_PICTURED_STEP = 40  # by which most games have begun


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found.

    Attributes:
        spec: The env's observations and actions.
        facts: What the command prints, by heading.
        agents: The names of those that fit.
        returns: Those of the random episodes.
        steps_per_second: The speed of random play.
        problems: What may go wrong in training, as sentences.
        files: The picture and the video that were written.
    """

    spec: EnvSpec = field(repr=False)
    facts: dict[str, str]
    agents: list[str]
    returns: np.ndarray = field(repr=False)
    steps_per_second: float
    problems: list[str]
    files: list[Path]


def inspect(env: Any, *, out: str | PathLike[str] | None = None, **options: Any) -> Inspection:
    """Look at an env. Raises `EnvError` for what would stop a run.

    Args:
        env: As in `train`.
        out: A folder for a picture and a video.
        **options: Those of `train` that make and shape an env.
    """
    given = {"env": env, **options}
    shared = family_values(preset_keys(EnvOptions(**given))[0])
    shaping = {name: value for name, value in shared.items() if name in EnvOptions.model_fields}
    factory = EnvFactory(EnvOptions(**merge(shaping, given)))
    agents = [name for name in AGENTS if _fits(name, given, factory.spec)]
    returns, lengths, speed = _random_run(factory)
    played = "no episode ended"
    if len(returns):
        played = (
            f"return {returns.mean():,.1f} (from {returns.min():,.1f} to {returns.max():,.1f}), "
            f"length {lengths.mean():,.1f}, over {len(returns)} episodes"
        )
    facts = _facts(factory) | {
        "agents": ", ".join(agents),
        "random run": played,
        "speed": f"{speed:,.0f} steps/s",
    }
    problems = factory.backend.problems()
    if not (len(returns) or factory.backend.time_limit):
        problems.append("No episode ended, and there is no time limit. Set max_episode_steps.")
    files = [] if out is None else _draw(factory, user_path(out))
    return Inspection(factory.spec, facts, agents, returns, speed, problems, files)


def _facts(factory: EnvFactory) -> dict[str, str]:
    spec, backend, actions = factory.spec, factory.backend, factory.spec.actions
    about = str(actions)
    if isinstance(actions, ContinuousActions):
        low, high = (np.array2string(np.array(x), threshold=8) for x in (actions.low, actions.high))
        about += f" from {low} to {high}"
    elif isinstance(actions, DiscreteActions):
        names = dict(enumerate(backend.action_names()))
        kept = actions.kept or tuple(names)
        listed = ", ".join(f"{i + actions.start} {names.get(i, '')}".strip() for i in kept)
        about += f"{', of which the agent has' if actions.kept else ':' * bool(kept)} {listed}"
    limit = backend.time_limit
    classes = [f"{kind.__module__}.{kind.__qualname__}" for kind in backend.layers]
    family, pool_id = preset_keys(factory.options)
    return {
        "env": spec.name,
        "made by": classes[-1] if classes else f"envpool's {pool_id}",
        "wrappers": ", ".join(kind.__name__ for kind in backend.layers[:-1]) or "none",
        "back end": "; ".join([backend.name, *factory.notes()]),
        "observations": describe(spec.raw),
        "presets for": "atari" if family == "atari" else observation_kind(spec).replace("_", " "),
        "the agent sees": describe(spec.frame) + f", {spec.stack} stacked" * (spec.stack > 1),
        "actions": about.strip(),
        "time limit": f"{limit.steps:,} steps, from {limit.origin}" if limit else "none declared",
        "action mask": _mask_fact(factory),
        "info": ", ".join(map(str, backend.info_keys)) or "nothing",
    }


def _mask_fact(factory: EnvFactory) -> str:
    spec = factory.spec
    if spec.mask:
        return spec.mask_place
    keys = [*factory.backend.info_keys, *(spec.raw if isinstance(spec.raw, dict) else ())]
    similar = [str(key) for key in keys if re.search("legal|(valid|avail).*action", str(key))]
    if similar and factory.options.action_mask:
        return f"none; to have {similar[0]} obeyed, give it as action_mask, with a flag per action"
    return "none" if factory.options.action_mask else "turned off"


def _fits(agent: str, given: dict[str, Any], spec: EnvSpec) -> bool:
    with suppress(UsageError):
        config = Config.resolve(agent, given, spec)
        return bool(config.agent.build(config.task(spec)))
    return False


def _seeds(factory: EnvFactory) -> list[int]:
    return env_seeds([0], factory.backend.size or 1, EVALUATION)


def _random_run(factory: EnvFactory) -> tuple[np.ndarray, np.ndarray, float]:
    """The returns and lengths of the episodes that ended, and the steps per second."""
    with closing(factory.open(_seeds(factory), NO_LIMIT)) as envs:
        loop = EvaluationLoop(Actor.random(factory.spec), 1.0, envs, 1, _EPISODES, [0])
        state, pace, finished = loop.init(envs.reset()), Pace(), False
        program = compile_program(loop.run, state, (), np.int32(0)).result()
        state, _ = jax.block_until_ready(program(state, (), np.int32(1)))  # envs start up here
        started = time.perf_counter()
        while not finished and time.perf_counter() - started < _SECONDS:
            with pace.chunk(4_096) as length:
                state, finished = jax.block_until_ready(program(state, (), np.int32(length)))
            envs.raise_error(state.handle)
        seconds = time.perf_counter() - started
    returns, lengths, _ = (np.asarray(x)[0] for x in state.results[0])
    steps = (int(state.steps) - 1) * (factory.backend.size or 1)
    return returns[lengths > 0], lengths[lengths > 0], steps / seconds


def _draw(factory: EnvFactory, folder: Path) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write in {folder}: {error.strerror}.") from None
    picture, video = folder / "observation.png", folder / "random.mp4"
    early: list[Moment] = []

    def noted(moments: Iterator[Moment]) -> Iterator[Moment]:
        deadline = time.perf_counter() + _VIDEO_SECONDS
        for step, moment in enumerate(moments):
            if step <= _PICTURED_STEP:
                early[:] = [moment]
            yield moment
            if time.perf_counter() > deadline:
                return

    with closing(factory.open(_seeds(factory), _VIDEO_STEPS, render=True)) as envs:
        moments = noted(play(envs, Actor.random(factory.spec), (), sampling_seed=0))
        filmed = write_video(video, moments)
    draw_moment(picture, factory.spec, early[0])
    return [picture, video][: 1 + filmed]
