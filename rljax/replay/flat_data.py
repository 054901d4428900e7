"""From recorded steps in D4RL's flat layout to the rows of a ring, which keep episodes apart."""

import heapq
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from rljax.replay.ring import Row
from rljax.shapes import check_shapes

_COMPARED_AT_ONCE = 4_096  # steps


@dataclass(frozen=True)
class FlatData:
    """Steps in order, as NumPy arrays `[step, ...]`. Observations may be pytrees of them."""

    observations: Any
    actions: Any
    rewards: np.ndarray
    terminals: np.ndarray
    timeouts: np.ndarray
    next_observations: Any

    def check(self, example: Row) -> None:
        """Raise unless all is finite, and each step is shaped like one env's part of `example`."""
        wanted = {"observations": example.frame, "actions": example.action}
        wanted |= dict.fromkeys(("rewards", "terminals", "timeouts"), example.reward)
        wanted |= {} if self.next_observations is None else {"next_observations": example.frame}
        for name, like in wanted.items():
            own, parts = _by_path(name, getattr(self, name)), _by_path(name, like)
            if own.keys() != parts.keys():
                raise ValueError(f"There is {', '.join(own)}, but should be {', '.join(parts)}.")
            for path, part in parts.items():
                _check(path, own[path], self.actions.shape[:1] + part.shape[1:], part.dtype)

    def layout(self, num_envs: int, spare: int) -> tuple[np.ndarray, np.ndarray]:
        """The step and the age of each row, `[time, env]`, with `spare` idle rows at the end.

        Each episode goes whole to the env that has least so far. Its final row has the step after
        its last. Idle rows have an age of 0, so no transition leads to them.
        """
        ends = np.flatnonzero(self._ends()) + 1
        starts = np.concatenate([[0], ends])[:-1]
        # Without next observations, where a step that timed out led to is unknown, so it is left.
        has_final = (self.terminals[ends - 1] != 0) | (self.next_observations is not None)
        episodes = list(zip(starts.tolist(), (ends - starts + has_final).tolist(), strict=True))
        filled, places = [(0, env) for env in range(num_envs)], []
        for _, rows in episodes:
            time, env = filled[0]
            places.append((time, env))
            heapq.heapreplace(filled, (time + rows, env))
        step, age = np.zeros((2, max(filled)[0] + spare, num_envs), np.int32)
        for (start, rows), (time, env) in zip(episodes, places, strict=True):
            age[time : time + rows, env] = np.arange(rows)
            step[time : time + rows, env] = np.arange(start, start + rows)
        return step, age

    def rows(self, step: np.ndarray, age: Any) -> Row:
        """The rows for a part of the `layout`."""
        before, here = step - (age > 0), step.clip(max=len(self.actions) - 1)

        def frames(now: np.ndarray, after: np.ndarray | None = None) -> np.ndarray:
            if after is None:  # a final one is never valued, and the step's own stands in for it
                return now[np.where((age > 0) & (self.terminals[before] != 0), before, here)]
            own = after[before]
            own[age == 0] = now[step[age == 0]]
            return own

        later = () if self.next_observations is None else (self.next_observations,)
        reward, terminated = (x[before] * (age > 0) for x in (self.rewards, self.terminals != 0))
        frame = jax.tree.map(frames, self.observations, *later)
        return Row(frame, age, reward, terminated, self.actions[here])

    def _ends(self) -> np.ndarray:
        """Whether each step is an episode's last: by a flag, or as the next starts elsewhere."""
        ends = np.logical_or(self.terminals, self.timeouts)
        ends[-1:] = True
        pairs = map(jax.tree.leaves, (self.observations, self.next_observations))
        for now, after in zip(*pairs, strict=False):
            for start in range(0, len(ends) - 1, _COMPARED_AT_ONCE):
                part = slice(start, start + _COMPARED_AT_ONCE)
                differs = now[1:][part] != after[:-1][part]
                ends[:-1][part] |= differs.reshape(len(differs), -1).any(1)
        return ends


def _by_path(name: str, tree: Any) -> dict[str, Any]:
    return {name + jax.tree_util.keystr(path): x for path, x in jax.tree.leaves_with_path(tree)}


def _check(name: str, x: np.ndarray, shape: tuple[int, ...], stored: np.dtype) -> None:
    check_shapes(shape, **{name: x})
    if not np.can_cast(x.dtype, stored, "same_kind"):
        raise ValueError(f"{name} is {x.dtype}, but this replay was made for {stored}.")
    if x.size and not np.isfinite([x.min(), x.max()]).all():
        row = np.isfinite(x).reshape(len(x), -1).all(1).argmin()
        raise ValueError(f"{name} has a number that is NaN or infinite in row {row:,}.")
