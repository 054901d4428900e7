"""A dataset in D4RL's layout: one array for each quantity, with episode after episode."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import jax
import numpy as np

from rljax.datasets.dataset import Dataset
from rljax.envs import EnvSpec
from rljax.replay import Row
from rljax.replay.flat_data import FlatData
from rljax.trees import part_of

_NAMES = [field.name for field in fields(FlatData)]


def arrays_in(data: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the layout has. An array in an HDF5 file stays there until it is sliced."""

    def array(x: Any) -> Any:
        if isinstance(x, Mapping):
            return {key: array(part) for key, part in x.items()}
        if isinstance(x, tuple):
            return tuple(map(array, x))
        return x if hasattr(x, "chunks") else np.asarray(x)

    found = {name: data.get(name) for name in _NAMES}
    return {name: array(x) for name, x in found.items() if x is not None}


class Arrays(Dataset):
    def __init__(self, data: Mapping[str, Any], spec: EnvSpec) -> None:
        super().__init__(spec)
        arrays: dict[str, Any] = {"next_observations": None} | arrays_in(data)
        has_next = arrays["next_observations"] is not None
        if has_next and "terminals" in arrays:  # a jump in the observations then shows a timeout
            arrays.setdefault("timeouts", np.zeros(arrays["terminals"].shape, bool))
        for name in (name for name in _NAMES if name not in arrays):
            raise ValueError(f"It has no array called {name}.")
        if self.needs_masks:
            raise ValueError(f"It has no masks, which {spec.name} gives as {spec.mask_place}.")
        arrays |= {name: self.seen(arrays[name]) for name in ("observations", "next_observations")}
        arrays |= {name: np.asarray(arrays[name]) for name in ("terminals", "timeouts")}
        self._data = FlatData(**arrays)
        self._data.check_shapes(self.example)
        self._starts, self.episode_rows = self._data.episodes()
        self.has_final_frames = has_next or not arrays["terminals"].any()

    def rows(self, size: int) -> Iterator[Row]:
        ends = self.episode_rows.cumsum()
        for start in range(0, ends[-1], size):
            row = np.arange(start, min(start + size, ends[-1]))
            episode = np.searchsorted(ends, row, "right")
            age = row - ends[episode] + self.episode_rows[episode]
            step = self._starts[episode] + age
            first = max(step[0] - 1, 0)
            arrays = part_of(vars(self._data), np.s_[first : step[-1] + 1])
            data = replace(self._data, **jax.tree.map(np.asarray, arrays))
            self.check_values(data, first)
            yield data.rows(step - first, age)
