"""From a Gymnasium id, a function or a `module:name` to a source of Gymnasium envs."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.wrappers import TimeLimit

from rljax.envs.gymnasium_envs import GymnasiumEnvs
from rljax.envs.interface import Source
from rljax.envs.spec import spec_from_spaces
from rljax.errors import UsageError
from rljax.options import Count, Options, refuse_unknown

EnvName = str | Callable[..., gymnasium.Env]


class _Limit(Options):
    max_episode_steps: Count | None = None


def env_label(env: EnvName) -> str:
    """An id as it is, and a function as `module:name`."""
    if isinstance(env, str):
        return env
    return f"{env.__module__}:{getattr(env, '__qualname__', f'<{type(env).__name__}>')}"


def gymnasium_source(env: EnvName, options: Mapping[str, Any], stack: int) -> Source:
    label, options = env_label(env), dict(options)
    limit = _Limit(max_episode_steps=options.pop("max_episode_steps", None)).max_episode_steps
    if isinstance(env, str) and ":" in env:
        env = _imported(env)
    if isinstance(env, str):
        constructor = _registered(env)
        make = partial(gymnasium.make, env, max_episode_steps=limit, **options)
    else:
        constructor, make = env, partial(env, **options)
    parameters = inspect.signature(constructor).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        refuse_unknown(options, parameters, label)

    def make_one(step_cap: int | None) -> gymnasium.Env:
        made = make()
        if not isinstance(made, gymnasium.Env):
            raise UsageError(f"{label} returned {type(made).__name__}, not a gymnasium.Env.")
        return TimeLimit(made, min(limit or sys.maxsize, step_cap or sys.maxsize))

    with closing(make_one(None)) as example:
        spec = spec_from_spaces(label, example.observation_space, example.action_space, stack)
    return Source(
        spec, "gymnasium", lambda seeds, cap: GymnasiumEnvs(spec, partial(make_one, cap), seeds)
    )


def _registered(env_id: str) -> Callable[..., Any]:
    entry = gymnasium.spec(env_id).entry_point
    try:
        return entry if callable(entry) else load_env_creator(str(entry))
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"{env_id} cannot run on Gymnasium: {error}") from None


def _imported(name: str) -> EnvName:
    """A function from `module:function`, or an id from Gymnasium's own form, `module:id`."""
    module, _, inner = name.partition(":")
    try:
        import_module(module)
        if inner in gymnasium.registry:
            return inner
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"Cannot import the env {name}: {error}.") from None
    if not callable(function):
        raise UsageError(f"{name} should be a function that returns a Gymnasium env.")
    return function
