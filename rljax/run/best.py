"""Each seed's best weights so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from rljax.trees import filled, named


@dataclass
class Best:
    """Until a seed has a score, its best weights are its latest."""

    scores: list[float | None]
    steps: list[int | None]
    weights: Any = None

    def offer(self, step: int, scores: Sequence[float | None], latest: Callable[[], Any]) -> None:
        better = [
            new is not None and (old is None or new >= old)
            for new, old in zip(scores, self.scores, strict=True)
        ]
        if any(better):
            self.weights = self._mixed(np.logical_not(better), latest())
            for index in np.flatnonzero(better).tolist():
                self.scores[index], self.steps[index] = scores[index], step

    def all(self, latest: Any) -> Any:
        return self._mixed(np.array([score is not None for score in self.scores]), latest)

    def _mixed(self, kept: np.ndarray, latest: Any) -> Any:
        if self.weights is None:
            return latest
        return jax.tree.map(
            lambda old, new: np.where(np.expand_dims(kept, tuple(range(1, new.ndim))), old, new),
            filled(latest, named(self.weights)),
            latest,
        )
