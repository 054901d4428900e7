"""From an envpool id and its options to a source of pools."""

import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

from rljax.envs.envpool_envs import CallbackPool, XlaPool, xla_calls_work
from rljax.envs.envpool_options import checked_options
from rljax.envs.interface import MAX_ENVS, Backend, Envs, Source
from rljax.envs.spec import spec_from_spaces
from rljax.errors import UsageError

MAX_ATARI_ENVS = 4_096


def _envpool() -> ModuleType:
    try:
        import envpool
    except ImportError as error:
        if missing := re.search(r"lib[\w+-]+\.so[.\d]*", str(error)):
            raise UsageError(
                f"envpool needs the system library {missing[0]}. On Debian or Ubuntu, install its "
                "libraries with: sudo apt-get install libegl1 libopengl0"
            ) from None
        raise
    return envpool


def envpool_ids() -> list[str]:
    return _envpool().list_all_envs()


def envpool_family(env_id: str) -> str:
    """The part of envpool that the env is from, such as `atari` or `classic_control`."""
    module, *_ = _envpool().registration.registry.specs[env_id]
    return module.split(".")[1]


def envpool_source(env_id: str, backend: Backend, options: Mapping[str, Any], stack: int) -> Source:
    envpool, atari = _envpool(), envpool_family(env_id) == "atari"
    options = checked_options(env_id, envpool.make_spec(env_id).config._asdict(), options)
    if atari:
        options["stack_num"] = 1  # one frame crosses to the device, where the stack is built
    try:
        pool_spec = envpool.make_spec(env_id, **options)
    except (RuntimeError, ValueError) as error:
        raise UsageError(f"{env_id} refuses its env_options: {error}.") from None
    if pool_spec.config.max_num_players > 1:
        raise UsageError(f"{env_id} has several players, but rljax trains one agent per env.")
    with warnings.catch_warnings(action="ignore"):  # about the precision of envpool's own bounds
        spaces = pool_spec.gymnasium_observation_space, pool_spec.gymnasium_action_space
    spec = spec_from_spaces(env_id, *spaces, stack)
    if atari and pool_spec.config.gray_scale:
        spec = replace(spec, frame_shape=spec.frame_shape[1:])
    in_xla = backend != "envpool-callback" and xla_calls_work(pool_spec)

    def make(seeds: Sequence[int], step_cap: int | None) -> Envs:
        limit = min(pool_spec.config.max_episode_steps, step_cap or sys.maxsize)
        settings = {**options, "max_episode_steps": limit, "num_envs": len(seeds), "seed": seeds}
        if "num_threads" in options:  # envpool's queue has room to stop only one thread per env
            settings["num_threads"] = min(options["num_threads"], len(seeds))
        pool = envpool.make(env_id, "gymnasium", **settings)
        with warnings.catch_warnings(action="ignore"):
            _ = pool.observation_space  # or it would be built, and warn, at the first step
        return (XlaPool if in_xla else CallbackPool)(spec, pool)

    max_envs = MAX_ATARI_ENVS if atari else MAX_ENVS
    return Source(spec, "envpool" if in_xla else "envpool-callback", make, max_envs)
