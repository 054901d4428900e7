"""From a Gymnasium id, a function or a `module:name` to a source of Gymnasium envs."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.wrappers import TimeLimit

from rljax.envs.gymnasium_envs import GymnasiumEnvs
from rljax.envs.interface import Source
from rljax.envs.spec import spec_from_spaces
from rljax.errors import UsageError
from rljax.options import Count, Options, refuse_unknown
from rljax.references import import_users_module, imported, reference

EnvName = str | Callable[..., gymnasium.Env]


class _Limit(Options):
    max_episode_steps: Count | None = None


def gymnasium_source(env: EnvName, options: Mapping[str, Any], stack: int) -> Source:
    label, options = reference(env), dict(options)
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
    if all(part.isidentifier() for part in module.split(".")):
        import_users_module(module, f"the env {name}")
    if inner in gymnasium.registry:
        return inner
    function = imported(name, "env")
    if not callable(function):
        raise UsageError(f"{name} should be a function that returns a Gymnasium env.")
    return function
