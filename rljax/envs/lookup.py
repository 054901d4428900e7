"""Which back end runs the env that a user names."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from rljax.envs.envpool_source import envpool_family, envpool_ids, envpool_source
from rljax.envs.gymnasium_source import EnvName, gymnasium_source
from rljax.envs.interface import Backend, Source
from rljax.errors import UsageError, did_you_mean
from rljax.references import reference


def env_family(env: EnvName, backend: Backend) -> str | None:
    """The env's family on envpool, such as `atari` or `box2d`. Any other env has none."""
    return envpool_family(str(env)) if _on_envpool(env, backend) else None


def find_source(env: EnvName, backend: Backend, options: Mapping[str, Any], stack: int) -> Source:
    """Check an env and its options. `auto` prefers envpool, and its XLA calls where they work."""
    if _on_envpool(env, backend):
        return envpool_source(str(env), backend, options, stack)
    if _is_id(env) and env not in gymnasium.registry:
        if backend == "gymnasium":
            raise UsageError(
                f"Gymnasium has no env {env!r}.{did_you_mean(str(env), gymnasium.registry)}"
            )
        known = [*envpool_ids(), *gymnasium.registry]
        raise UsageError(f"Unknown env {env!r}.{did_you_mean(str(env), known)}")
    if backend not in ("auto", "gymnasium"):
        raise UsageError(f"envpool does not have {reference(env)}. Leave backend at auto.")
    return gymnasium_source(env, options, stack)


def _is_id(env: EnvName) -> bool:
    return isinstance(env, str) and ":" not in env


def _on_envpool(env: EnvName, backend: Backend) -> bool:
    return backend != "gymnasium" and _is_id(env) and env in envpool_ids()
