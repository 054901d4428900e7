"""From recorded steps in D4RL's flat layout to the rows of a ring, which keep episodes apart."""

import heapq
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from rljax.replay.ring import Row

_COMPARED_AT_ONCE = 4_096  # steps
_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class FlatData:
    """Steps in order, as NumPy arrays `[step, ...]`. Observations may be pytrees of them."""

    observations: Any
    actions: Any
    rewards: np.ndarray
    terminals: np.ndarray
    timeouts: np.ndarray
    next_observations: Any

    def check_shapes(self, example: Row) -> None:
        """Raise unless each step is like one env's part of `example`. No array is read."""
        wanted = {"observations": example.frame, "actions": example.action}
        wanted |= dict.fromkeys(("rewards", "terminals", "timeouts"), example.reward)
        wanted |= {} if self.next_observations is None else {"next_observations": example.frame}
        steps = jax.tree.leaves(self.actions)[0].shape[:1]
        for name, like in wanted.items():
            own, parts = by_path(name, getattr(self, name)), by_path(name, like)
            if own.keys() != parts.keys():
                raise ValueError(f"There is {', '.join(own)}, but should be {', '.join(parts)}.")
            for path, part in parts.items():
                x, shape = own[path], steps + part.shape[1:]
                if x.shape != shape:
                    raise ValueError(f"{path} has shape {x.shape}, but should have {shape}.")
                if not np.can_cast(x.dtype, part.dtype, "same_kind"):
                    raise ValueError(f"{path} is {x.dtype}, but should be {part.dtype}.")

    def check_finite(self, first_row: int = 0) -> None:
        """Raise unless all is finite in 32 bits. Messages count rows from `first_row`."""
        for name, tree in vars(self).items():
            for path, x in by_path(name, tree).items():
                if x.size and x.dtype.kind == "f" and not max(x.max(), -x.min()) <= _LARGEST:
                    row = first_row + (np.abs(x) <= _LARGEST).reshape(len(x), -1).all(1).argmin()
                    raise ValueError(f"{path} has a number that is NaN or infinite in row {row:,}.")

    def episodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each one's first step, and its rows. The final row has the step after its last."""
        ends = np.flatnonzero(self._ends()) + 1
        starts = np.concatenate([[0], ends])[:-1]
        # Without next observations, where a step that timed out led to is unknown, so it is left.
        has_final = (self.terminals[ends - 1] != 0) | (self.next_observations is not None)
        return starts, ends - starts + has_final

    def layout(self, num_envs: int, spare: int) -> tuple[np.ndarray, np.ndarray]:
        """The step and the age of each row, `[time, env]`, with `spare` idle rows at the end.

        Idle rows have an age of 0, so no transition leads to them.
        """
        starts, lengths = self.episodes()
        times, envs, filled = places(lengths, num_envs)
        step, age = np.zeros((2, filled + spare, num_envs), np.int32)
        for start, rows, time, env in zip(starts, lengths, times, envs, strict=True):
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
                stop = min(start + _COMPARED_AT_ONCE, len(ends) - 1)
                differs = now[start + 1 : stop + 1] != after[start:stop]
                ends[start:stop] |= differs.reshape(len(differs), -1).any(1)
        return ends


def places(lengths: np.ndarray, num_envs: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Each episode's first time and its env, and the rows that the fullest env then has.

    An episode goes whole to the env that has least so far.
    """
    filled, found = [(0, env) for env in range(num_envs)], []
    for rows in lengths.tolist():
        time, env = filled[0]
        found.append((time, env))
        heapq.heapreplace(filled, (time + rows, env))
    times, envs = np.array(found, np.int32).T
    return times, envs, max(filled)[0]


def by_path(name: str, tree: Any) -> dict[str, Any]:
    """Each array of a tree, by the Python expression that gives it."""
    return {name + jax.tree_util.keystr(path): x for path, x in jax.tree.leaves_with_path(tree)}
