"""From an env with gymnax's interface to a recipe. Nothing here imports gymnax."""

import dataclasses
from typing import Any

import jax
import numpy as np
from gymnasium import Space, spaces

from rljax.envs.constructor import Constructor
from rljax.envs.infos import refuse_missing
from rljax.envs.interface import Recipe
from rljax.envs.jax_envs import JaxEnv, JaxEnvs
from rljax.envs.options import EnvOptions
from rljax.envs.spaces import spec_from_spaces
from rljax.envs.spec import MASK_KEY
from rljax.errors import UsageError

MAX_JAX_ENVS = 2**22


def is_jax_env(made: Any) -> bool:
    """An env, or a pair of it and its parameters. Its spaces are methods, unlike Gymnasium's."""
    env = made[0] if isinstance(made, tuple) and len(made) == 2 else made
    return callable(getattr(env, "action_space", None))


def jax_recipe(made: Any, constructor: Constructor, options: EnvOptions) -> Recipe:
    name = options.label
    inner, params = (
        made if isinstance(made, tuple) else (made, getattr(made, "default_params", None))
    )
    constructor.refuse_left_over(*JaxEnv.parameter_names(params))
    if constructor.left_over:
        params = dataclasses.replace(params, **constructor.left_over)
    env = JaxEnv(name, inner, params, constructor.limit)
    observations, actions = (
        _space(name, get(env.params)) for get in (inner.observation_space, inner.action_space)
    )
    spec = spec_from_spaces(name, observations, actions, {}, options.action_mask)
    info = env.checked_info(spec)
    if MASK_KEY in info and options.action_mask and not spec.mask:
        raise UsageError(
            f"{name} has its {MASK_KEY} in the info, which a JAX env's reset does not return. "
            f"Put it in a dict of observations, or turn {MASK_KEY} off."
        )
    refuse_missing(name, options.log_info, list(info))

    def make(seeds: Any, use: Any) -> JaxEnvs:
        limit, logged = use.limit(constructor.limit, options.action_repeat), options.log_info
        return JaxEnvs(
            env, spec, seeds, limit, options.action_repeat, () if use.evaluating else logged
        )

    return Recipe(spec, "jax", make, env.limit, info_keys=tuple(info), max_envs=MAX_JAX_ENVS)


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
