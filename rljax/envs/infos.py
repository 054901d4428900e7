"""What envs say in `info`, gathered by episode."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from rljax.errors import UsageError, did_you_mean

Infos = list[tuple[int, dict[str, Any]]]  # envs, each with its info


class EpisodeInfo(NamedTuple):
    at_reset: dict[str, Any]
    latest: dict[str, Any]  # each key's last value in the episode, its reset included


class InfoLog:
    """Each env's finished episodes wait here, in order, until they are taken."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.clear()

    def clear(self) -> None:
        self._running: dict[int, EpisodeInfo] = {}
        self._finished: dict[int, deque[EpisodeInfo]] = {}

    def add(self, infos: Infos, over: np.ndarray) -> None:
        """One step's info of each env that is in an episode."""
        for env, info in infos:
            self._running.setdefault(env, EpisodeInfo(info, {})).latest.update(info)
            if over[env]:
                self._finished.setdefault(env, deque()).append(self._running.pop(env))

    def add_batch(self, info: dict[str, Any], over: np.ndarray) -> tuple:
        """The same from arrays whose first axis is the env."""
        self.add(by_env(info, range(self._size)), over)
        return ()

    def add_finished(self, info: dict[str, Any], over: np.ndarray) -> tuple:
        """The last step's info alone, for envs that have none at a reset."""
        for env, latest in by_env(info, np.flatnonzero(over).tolist()):
            self._finished.setdefault(env, deque()).append(EpisodeInfo({}, latest))
        return ()

    def take(self, env: int) -> EpisodeInfo:
        waiting = self._finished.get(env)
        return waiting.popleft() if waiting else EpisodeInfo({}, {})


def by_env(info: dict[str, Any], envs: Iterable[int]) -> Infos:
    """Those envs' parts of arrays whose first axis is the env."""
    return [(env, jax.tree.map(lambda x, env=env: x[env].tolist(), info)) for env in envs]


def selected(info: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """Copies of those entries as JSON's types. An env may go on to change its own objects."""
    return {key: _plain(info[key]) for key in keys if key in info}


def refuse_missing(name: str, wanted: Iterable[str], known: Sequence[str]) -> None:
    for key in wanted:
        if key not in known:
            raise UsageError(f"{name} has no {key!r} in its info.{did_you_mean(key, known)}")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "mM":
        return value.astype(str).tolist()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value if isinstance(value, bool | int | float | str | None) else str(value)
