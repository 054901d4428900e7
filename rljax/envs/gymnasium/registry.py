"""Whose env an id in Gymnasium's registry is."""

import pickle
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

import cloudpickle
import gymnasium

from rljax.errors import UNSENDABLE

# The packages whose envs envpool has written again in C++, under the same ids.
_REIMPLEMENTED = "ale_py", "gymnasium", "gymnasium_robotics", "highway_env", "minigrid"


def entry_module(env_id: str) -> str:
    """The module that defines a registered env."""
    spec = gymnasium.registry[env_id]
    entry = spec.entry_point or spec.vector_entry_point
    return entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")


def is_users_id(env_id: str) -> bool:
    """Whether the id is registered as anything but what envpool would stand in for."""
    if env_id not in gymnasium.registry:
        return False
    package = entry_module(env_id).partition(".")[0]
    if package not in _REIMPLEMENTED:
        return True
    shipped = _as_shipped(package).get(env_id)
    return shipped is None or _fields(shipped) != _fields(gymnasium.registry[env_id])


def users_specs() -> dict[str, bytes]:
    """What another process must add to its registry, to know the ids that this one does."""
    specs = {}
    for name in filter(is_users_id, list(gymnasium.registry)):
        with suppress(*UNSENDABLE):  # it may be unused
            specs[name] = cloudpickle.dumps(gymnasium.registry[name])
    return specs


def add_specs(specs: dict[str, bytes]) -> None:
    gymnasium.registry.update({name: pickle.loads(spec) for name, spec in specs.items()})


def _fields(spec: Any) -> str:
    """Gymnasium registers some ids to functions that only raise, and makes those anew."""
    return repr(
        vars(spec) | {"entry_point": getattr(spec.entry_point, "__name__", spec.entry_point)}
    )


@cache
def _as_shipped(package: str) -> dict[str, Any]:
    """The ids that a package registers. A user may have replaced them, so it registers again."""
    source: Any = find_spec("gymnasium.envs" if package == "gymnasium" else package)
    if source is None:
        return {}
    import_module(source.name)  # now, or what its first import registers would be lost
    # Gymnasium-Robotics removes some of Gymnasium's own ids, and raises if they are not there.
    before = {} if package == "gymnasium" else _as_shipped("gymnasium")
    present = dict(gymnasium.registry)
    gymnasium.registry.clear()
    gymnasium.registry.update(before)
    try:
        source.loader.exec_module(module_from_spec(source))
        return dict(gymnasium.registry)
    finally:
        gymnasium.registry.clear()
        gymnasium.registry.update(present)
