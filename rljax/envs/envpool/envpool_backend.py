"""From an envpool id and its options to a back end for pools."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from rljax.envs.action_names import known_names
from rljax.envs.env_options import BackendName, EnvOptions
from rljax.envs.envpool import atari
from rljax.envs.envpool.goal_rules import goal_rules
from rljax.envs.envpool.pool_options import checked_options, refuse_crashes, trial_fault
from rljax.envs.envpool.pools import PoolHost, XlaPool, xla_calls_work
from rljax.envs.hosted import Hosted
from rljax.envs.infos import refuse_missing
from rljax.envs.interface import NO_LIMIT, Backend, Simulators, TimeLimit, Use
from rljax.envs.spaces import spec_from_spaces
from rljax.envs.spec import EnvSpec, Field
from rljax.errors import UsageError

MAX_ATARI_ENVS = 4_096
# Other families, and envs without a limit of their own, ignore envpool's max_episode_steps.
_OBEY_LIMITS = "atari", "box2d", "classic_control", "craftax", "minigrid", "mujoco", "toy_text"
# So many of these step in less time than a second thread takes to wake.
_CHEAP, _CHEAP_PER_THREAD = ("classic_control", "toy_text"), 16
# ViZDoom's buttons become one discrete action, and its frames are stacked on the device.
_NATIVE: dict[str, dict[str, Any]] = {"vizdoom": {"use_combined_action": True, "stack_num": 1}}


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


def envpool_backend(env_id: str, options: EnvOptions) -> Backend:
    family, (given, limit) = envpool_family(env_id), options.constructor_options()
    defaults, is_atari = _defaults(env_id), family == "atari"
    given = checked_options(env_id, family, defaults._asdict(), given)
    action_limit = given.pop("action_limit", None)
    protocol, native = atari.settings(options) if is_atari else ("", _NATIVE.get(family, {}))
    settings = native | given | ({"max_episode_steps": limit} if limit else {})
    refuse_crashes(env_id, given, settings)
    pool_spec = _pool_spec(env_id, settings)
    config, (spec, notes) = pool_spec.config, _spec(options, pool_spec, family, action_limit)
    info_keys = tuple(_info(pool_spec))
    refuse_missing(options.label, options.log_info, info_keys)
    repeat = 1 if is_atari else options.action_repeat
    obeys_limits = family in _OBEY_LIMITS and defaults.max_episode_steps < NO_LIMIT

    def our_limit(use: Use) -> int:
        steps = use.limit(config.max_episode_steps, repeat)
        return NO_LIMIT if obeys_limits or steps == defaults.max_episode_steps else steps

    def in_xla(use: Use) -> bool:
        # Some envs draw from what Python last received.
        needs_host = use.render or repeat > 1 or our_limit(use) < NO_LIMIT
        return (
            options.backend != "envpool-callback" and not needs_host and xla_calls_work(pool_spec)
        )

    def make(seeds: Sequence[int], use: Use) -> Simulators:
        own = {"max_episode_steps": use.limit(config.max_episode_steps, repeat)}
        if family in _CHEAP and len(seeds) <= _CHEAP_PER_THREAD:
            own = {"num_threads": settings.get("num_threads", 1), **own}
        lives = is_atari and config.episodic_life and not use.evaluating and not options.as_format_1
        if is_atari and (lives or use.evaluating):
            own["episodic_life"] = False
        pool = partial(_pool, env_id, settings | own, seeds, use.render)
        logged = () if use.evaluating else options.log_info
        envs: Simulators = (
            XlaPool(spec, pool, logged)
            if in_xla(use)
            else Hosted(spec, len(seeds), PoolHost(spec, pool(), logged, repeat, our_limit(use)))
        )
        if is_atari and use.evaluating and config.task in atari.WAIT_FOR_FIRE:
            return atari.Serving(envs)
        return atari.Lives(envs, config) if lives else envs

    own_limit = None
    if config.max_episode_steps < NO_LIMIT:
        origin = "the Atari protocol" if is_atari else "envpool"
        own_limit = TimeLimit(config.max_episode_steps, "max_episode_steps" if limit else origin)
    name: BackendName = "envpool" if in_xla(Use()) else "envpool-callback"
    backend = Backend(spec, name, make, own_limit, partial(known_names, env_id), info_keys, notes)
    if not is_atari:
        return replace(backend, goal_rules=goal_rules(env_id, config))
    changed = "".join(f", {name} {value}" for name, value in given.items())
    note = f"{protocol} Atari protocol, action_repeat {options.action_repeat}{changed}"
    names = partial(atari.action_names, config)
    return replace(backend, action_names=names, notes=(note,), max_envs=MAX_ATARI_ENVS)


def _pool(env_id: str, settings: dict[str, Any], seeds: Sequence[int], render: bool) -> Any:
    own: dict[str, Any] = {"num_envs": len(seeds), "seed": seeds}
    if "num_threads" in settings:  # envpool's queue has room to stop only one thread per env
        own["num_threads"] = min(settings["num_threads"], len(seeds))
    # MuJoCo ends a process in which it finds no OpenGL.
    if render and not trial_fault(env_id, settings | {"render_mode": "rgb_array"}):
        own["render_mode"] = "rgb_array"
    if envpool_family(env_id) == "vizdoom":  # whose engines race to make this, and crash if late
        Path("_vizdoom").mkdir(exist_ok=True)
    pool = _envpool().make(env_id, "gymnasium", **settings | own)
    with warnings.catch_warnings(action="ignore"):
        _ = pool.observation_space, pool.action_space  # or they would warn at the first step
    return pool


def _defaults(env_id: str) -> Any:
    """The env's config, without making its spec, for which some need a file of the user's."""
    module, spec_class, own = _envpool().registration.registry.specs[env_id]
    try:
        return getattr(import_module(module), spec_class).gen_config(**own)
    except ImportError as error:  # some families need system libraries of their own
        raise UsageError(f"{env_id} cannot run here. {error}") from None


def _pool_spec(env_id: str, settings: dict[str, Any]) -> Any:
    if "-AutoReset" in env_id:
        raise UsageError(
            f"{env_id} hides each episode's final observation. "
            f"Use {env_id.replace('-AutoReset', '')}, which rljax resets."
        )
    try:
        pool_spec = _envpool().make_spec(env_id, **settings)
    except (RuntimeError, ValueError) as error:
        raise UsageError(f"{env_id} refuses its env_options: {str(error).rstrip('.')}.") from None
    if pool_spec.config.max_num_players > 1:
        raise UsageError(f"{env_id} has several players, but rljax trains one agent per env.")
    return pool_spec


def _info(pool_spec: Any) -> dict[str, np.ndarray]:
    """One env's info, as zeros."""
    arrays = pool_spec.state_array_spec.items()
    return {
        key.removeprefix("info:").partition(".")[0]: np.zeros(np.abs(array.shape).astype(int))
        for key, array in arrays
        if key.startswith("info:") and "env_id" not in key
    }


def _spec(
    options: EnvOptions, pool_spec: Any, family: str, action_limit: float | None
) -> tuple[EnvSpec, tuple[str, ...]]:
    """The spec, and what a run should say of it."""
    with warnings.catch_warnings(action="ignore"):  # about the precision of envpool's own bounds
        seen, actions = pool_spec.gymnasium_observation_space, pool_spec.gymnasium_action_space
    notes: tuple[str, ...] = ()
    if family == "mujoco" and not actions.is_bounded():
        limit = action_limit or 1.0
        actions = Box(-limit, limit, actions.shape)
        notes = (f"its actions have no bounds, so they keep within action_limit {limit:g}",)
    elif action_limit:
        raise UsageError(f"action_limit has no effect on the bounded actions of {options.label}.")
    spec = spec_from_spaces(options.label, seen, actions, _info(pool_spec), options.mask_keys)
    return _with_atari_frames(options, spec) if family == "atari" else spec, notes


def _with_atari_frames(options: EnvOptions, spec: EnvSpec) -> EnvSpec:
    assert isinstance(spec.raw, Field)
    channels, *sides = spec.raw.shape
    if options.crop_rows or options.crop_columns:  # laid out as the ALE's own screen
        frame = replace(spec.raw, shape=(*sides, channels))
    else:
        frame = replace(spec.raw, shape=tuple(sides)) if channels == 1 else spec.raw
    return replace(spec, raw=frame, frame=frame)
