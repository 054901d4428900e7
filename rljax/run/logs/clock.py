"""Where a run's time goes, over all of its resumptions."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PARTS = "compile", "emulator", "learner", "evaluation", "checkpoint"


class Clock:
    def __init__(self, started: float, record: dict[str, Any]) -> None:
        """`record` is that of the checkpoint that the run goes on from, or empty."""
        self._before = record.get("summary", {})
        self._started = started - self._before.get("seconds", 0)
        self._earlier_training = record.get("training_seconds", 0.0)
        self._spent: dict[str, float] = defaultdict(float)

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._spent[part] += time.perf_counter() - started

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def training(self) -> float:
        return self._earlier_training + self._spent["training"]

    def summary(
        self, compiling: float, compiling_evaluation: float, emulator: float
    ) -> dict[str, float]:
        """The learner's part is the training time that the `emulator` does not account for."""
        spent = self._spent
        own = {
            "compile": compiling + compiling_evaluation,
            "emulator": min(emulator, spent["training"]),
            "evaluation": max(spent["evaluation"] - compiling_evaluation, 0.0),
            "checkpoint": spent["checkpoint"],
        }
        totals = {part: x + self._before.get(f"{part}_seconds", 0.0) for part, x in own.items()}
        totals["learner"] = self.training - totals["emulator"]
        return {"seconds": self.seconds} | {f"{part}_seconds": totals[part] for part in PARTS}
