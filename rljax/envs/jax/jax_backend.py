"""From an env with gymnax's interface to a back end. Nothing here imports gymnax."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from gymnasium import Space, spaces

from rljax.envs.action_spaces import ContinuousActions
from rljax.envs.constructor import Constructor
from rljax.envs.env_options import EnvOptions
from rljax.envs.infos import refuse_missing
from rljax.envs.interface import Backend, GoalRules, Use
from rljax.envs.jax.batched import JaxEnvs
from rljax.envs.jax.single import JaxEnv
from rljax.envs.jax.time_limit import parameters, with_parameters
from rljax.envs.spaces import actions_from_space, spec_from_spaces
from rljax.errors import UsageError

MAX_JAX_ENVS = 2**22


def is_jax_env(made: Any) -> bool:
    """An env, or a pair of it and its parameters. Its spaces are methods, unlike Gymnasium's."""
    env = made[0] if isinstance(made, tuple) and len(made) == 2 else made
    return callable(getattr(env, "action_space", None))


def jax_backend(made: Any, constructor: Constructor, options: EnvOptions) -> Backend:
    name = options.label
    inner, params = (
        made if isinstance(made, tuple) else (made, getattr(made, "default_params", None))
    )
    constructor.refuse_left_over(parameters(params))
    if constructor.left_over:
        params = with_parameters(params, constructor.left_over)
    actions = _space(name, inner.action_space(params))
    kind = actions_from_space(name, actions)
    env = JaxEnv(name, inner, params, kind.to_env(kind.zeros(1))[0], constructor.limit)
    observations = _space(name, env.env.observation_space(env.params))
    spec = spec_from_spaces(name, observations, actions, {}, options.mask_keys)
    info = env.checked_info(spec)
    if not (spec.mask or isinstance(kind, ContinuousActions)):
        _refuse_mask_elsewhere(name, inner, info, options.mask_keys)
    refuse_missing(name, options.log_info, list(info))

    def make(seeds: Sequence[int], use: Use) -> JaxEnvs:
        limit = use.limit(env.limit and env.limit.steps, options.action_repeat)
        logged = () if use.evaluating else options.log_info
        return JaxEnvs(env, spec, seeds, limit, options.action_repeat, logged)

    backend = Backend(spec, "jax", make, env.limit, info_keys=tuple(info), max_envs=MAX_JAX_ENVS)
    return replace(backend, layers=(type(inner),), goal_rules=GoalRules.of([inner], observations))


def _refuse_mask_elsewhere(name: str, env: Any, info: dict[str, Any], keys: Sequence[str]) -> None:
    for key in keys:
        if key in info:
            raise UsageError(
                f"{name} has its {key} in the info, which a JAX env's reset does not return. "
                "Put it in a dict of observations, or turn action_mask off."
            )
        if key.endswith("()") and hasattr(env, key.removesuffix("()")):
            raise UsageError(
                f"{name} has a method {key}, which rljax does not call on a JAX env. "
                "Put its result in a dict of observations, or turn action_mask off."
            )


def _space(name: str, space: Any) -> Space:
    """Gymnasium's form of one of gymnax's spaces."""
    if isinstance(space, Space):
        return space
    if isinstance(parts := getattr(space, "spaces", None), dict):
        return spaces.Dict({key: _space(name, part) for key, part in parts.items()})
    if parts is not None:
        return spaces.Tuple(_space(name, part) for part in parts)
    if hasattr(space, "n"):
        return spaces.Discrete(int(space.n))
    if not hasattr(space, "low"):
        raise UsageError(f"{name} has a {type(space).__name__} space, which rljax does not know.")
    shape = tuple(np.ravel(space.shape).astype(int).tolist())
    dtype = jax.dtypes.canonicalize_dtype(getattr(space, "dtype", np.float32))
    low, high = (
        np.broadcast_to(np.asarray(x), shape).astype(dtype) for x in (space.low, space.high)
    )
    return spaces.Box(low, high, shape, dtype)
