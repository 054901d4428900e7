"""Which back end runs the env that a user names."""

import gymnasium
from gymnasium.vector import VectorEnv

from rljax.envs.constructor import Constructor
from rljax.envs.env_options import EnvOptions
from rljax.envs.envpool import atari
from rljax.envs.envpool.envpool_backend import envpool_backend, envpool_family, envpool_ids
from rljax.envs.gymnasium.global_random import seeded
from rljax.envs.gymnasium.gymnasium_backend import gymnasium_backend
from rljax.envs.gymnasium.registry import entry_module, is_users_id
from rljax.envs.interface import Backend
from rljax.envs.jax.jax_backend import is_jax_env, jax_backend
from rljax.errors import UsageError, did_you_mean

_POOLS = "envpool", "envpool-callback"


def preset_keys(options: EnvOptions) -> tuple[str | None, str]:
    """The env's family on envpool, such as `atari` or `box2d`, if it has one, and its id.

    Args:
        options: The options that name the env and its back end.
    """
    pool_id = _pool_id(options)
    return (envpool_family(pool_id), pool_id) if pool_id else (None, options.label)


def stored_name(options: EnvOptions) -> str:
    """The env as a config names it. A process that lacks the user's id must not take envpool's.

    Args:
        options: The options that name the env and its back end.
    """
    env = options.env
    by_choice = options.backend == "auto" and _is_id(env)
    if by_choice and not _pool_id(options) and env in envpool_ids():
        return f"{entry_module(env)}:{env}"
    return options.label


def find_backend(options: EnvOptions) -> Backend:
    """Check an env and its options. `auto` prefers envpool, and its XLA calls where they work."""
    pool_id, label = _pool_id(options), options.label
    if options.atari_protocol and not (pool_id and envpool_family(pool_id) == "atari"):
        raise UsageError(f"atari_protocol needs an Atari game on envpool, which {label} is not.")
    if pool_id:
        _refuse_workers(options, "envpool")
        return envpool_backend(pool_id, options)
    if _is_id(options.env) and options.env not in gymnasium.registry:
        if options.backend.startswith("gymnasium"):
            hint = did_you_mean(label, gymnasium.registry)
            raise UsageError(f"Gymnasium has no env {label!r}.{hint}")
        hint = did_you_mean(label, [*envpool_ids(), *gymnasium.registry])
        raise UsageError(f"Unknown env {label!r}.{hint}")
    if options.backend in _POOLS:
        raise UsageError(f"envpool does not have {label}. Leave backend at auto.")
    constructor = Constructor(options)
    with seeded():
        made = constructor()
    if is_jax_env(made):
        _refuse_workers(options, "a JAX env")
        if options.backend not in ("auto", "jax"):
            raise UsageError(f"{label} is a JAX env. Leave backend at auto.")
        return jax_backend(made, constructor, options)
    if not isinstance(made, gymnasium.Env | VectorEnv):
        old = any(kind.__module__.startswith("gym.") for kind in type(made).__mro__)
        raise UsageError(
            f"{label} returned {type(made).__name__}, not a Gymnasium env, vector env or JAX env."
            + " It is written for the old Gym. Port it, or wrap it with shimmy." * old
        )
    return gymnasium_backend(made, constructor, options)


def _refuse_workers(options: EnvOptions, kind: str) -> None:
    if options.num_workers:
        raise UsageError(f"num_workers has no effect on {kind}. It is for backend gymnasium-async.")


def _is_id(env: object) -> bool:
    return isinstance(env, str) and ":" not in env


def _pool_id(options: EnvOptions) -> str | None:
    """The id under which envpool runs this env, if it does."""
    if not (isinstance(options.env, str) and options.backend in ("auto", *_POOLS)):
        atari.register_ids()
        return None
    name = options.env.removeprefix("ale_py:")
    if not _is_id(name):
        return None
    if options.backend == "auto" and is_users_id(name) and not options.as_format_1:
        return None
    name = name if name in envpool_ids() else atari.pool_id(name)
    return name if name in envpool_ids() else None
