"""From what the loop reports to rows of metrics."""

import json
import math
from collections import deque
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rljax.envs.success import SUCCEEDED, UNTOLD
from rljax.errors import UsageError
from rljax.loop import Episodes

RECENT, SCORED = 20, 100  # episodes


class Episode(NamedTuple):
    """A finished training episode."""

    step: int
    seed: int
    env: int
    episode_return: float
    length: int
    reset_info: dict[str, Any]  # the keys in `log_info` that its reset gave
    info: dict[str, Any]  # their last values in the episode

    def row(self) -> dict[str, Any]:
        """JSON has no NaN."""
        return json.loads(json.dumps(self._asdict()), parse_constant=lambda _: None)


class EpisodeLog:
    """Each seed's training episodes: totals since the last row, and the most recent returns."""

    def __init__(
        self, seeds: int, totals: Any = 0, returns: Any = None, successes: Any = None
    ) -> None:
        """There are `successes` once the env's info has said of any episode how it ended."""
        self._totals = np.zeros((3, seeds)) + totals
        self._tells_success = successes is not None
        self._successes = np.array(successes or [0] * seeds)
        self._returns = [deque(own, SCORED) for own in returns or [()] * seeds]

    def as_data(self, seeds: slice) -> dict[str, Any]:
        """The arguments that make it again for those seeds."""
        returns = list(map(list, self._returns[seeds]))
        data = {"totals": self._totals[:, seeds].tolist(), "returns": returns}
        return data | {
            "successes": self._successes[seeds].tolist() if self._tells_success else None
        }

    def scores(self) -> list[float | None]:
        """Each seed's mean over its last 100 episodes, once it has played so many."""
        return [mean(sum(own), SCORED) if len(own) == SCORED else None for own in self._returns]

    @property
    def _recent(self) -> list[list[float]]:
        return [list(own)[-RECENT:] for own in self._returns]

    def add(self, ended: Episodes) -> None:
        """`ended` is `[step, seed, env]`."""
        returns, lengths, told = map(np.asarray, ended)
        where = np.nonzero(lengths)
        seed, returns, lengths = where[1], returns[where], lengths[where]
        for total, values in zip(self._totals, (np.ones(len(seed)), returns, lengths), strict=True):
            np.add.at(total, seed, values)
        np.add.at(self._successes, seed, told[where] == SUCCEEDED)
        self._tells_success |= bool((told[where] != UNTOLD).any())
        for index, value in zip(seed.tolist(), returns.tolist(), strict=True):
            self._returns[index].append(value)

    def recent_return(self) -> float | None:
        """The mean over the recent episodes of all seeds."""
        returns = [value for recent in self._recent for value in recent]
        return fmean(returns) if returns else None

    def take(self) -> list[dict[str, Any]]:
        """Each seed's part of a row. Starts the totals afresh."""
        rows = [
            {
                "episodes": int(count),
                "episode_return": mean(returns, count),
                "episode_length": mean(lengths, count),
                "recent_return": mean(sum(recent), len(recent)),
            }
            for (count, returns, lengths), recent in zip(self._totals.T, self._recent, strict=True)
        ]
        if self._tells_success:
            for row, successes in zip(rows, self._successes, strict=True):
                row["success_rate"] = mean(successes, row["episodes"] or 0)
        self._totals[:], self._successes[:] = 0, 0
        return rows


def mean(total: float, count: float) -> float | None:
    """None, which JSON can hold, if there is no finite mean."""
    return float(total / count) if count and math.isfinite(total) else None


def refuse_taken_names(metrics: Iterable[str]) -> None:
    """An agent's metrics share their rows with the run's own."""
    episodes = EpisodeLog(1, successes=[0]).take()[0]
    own = {"step", "seed", "updates", "seconds", "steps_per_second", *episodes}
    for name in metrics:
        if name in own or name.startswith("eval_"):
            raise UsageError(f"A metric called {name} is already logged. Rename yours.")
