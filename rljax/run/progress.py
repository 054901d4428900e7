"""What a callback sees of a run, and what it can do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rljax.errors import UsageError
from rljax.learning import diagnostics
from rljax.loop import LoopState
from rljax.run.logs.metrics import Episode


@dataclass
class Progress:
    """A run at a logging step. Lists without other mention have an entry for each seed.

    Attributes:
        step: The env steps that each seed has taken.
        episodes: The training episodes of all seeds that ended since the last call.
        metrics: The rows that are about to be written.
        scores: What the best weights are chosen by. None where there is no new score.
        state: The loop's state. Its arrays have a leading axis of seeds, and are gone after the
            call. Copy what you keep.
        stopped: Whether a callback has called `stop`.
    """

    step: int
    episodes: list[Episode] = field(repr=False)
    metrics: list[dict[str, Any]]
    scores: list[float | None]
    state: LoopState = field(repr=False)
    stopped: bool = False

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "stopped" and name in vars(self):
            raise UsageError(
                f"Assigning to progress.{name} would not reach the run. To change its weights, "
                "write an agent that does so in `finish`, or begin a new run with warm_start."
            )
        super().__setattr__(name, value)

    def log(self, **values: ArrayLike) -> None:
        """Add metrics to this step's rows.

        Args:
            **values: By a name that is not yet logged, one number, or one for each seed.
        """
        for name, value in values.items():
            is_taken = name in self.metrics[0] and name not in diagnostics.NAMES
            if is_taken or name.startswith("eval_"):
                raise UsageError(f"A metric called {name} is already logged. Rename yours.")
            numbers = np.asarray(value)
            if numbers.dtype.kind not in "biuf" or numbers.shape not in ((), (len(self.metrics),)):
                raise UsageError(f"{name} should be a number, or one for each seed, not {value!r}.")
            for row, number in zip(
                self.metrics, np.resize(numbers, len(self.metrics)), strict=True
            ):
                row[name] = number.item() if math.isfinite(number) else None

    def stop(self) -> None:
        """End the run after this step, with its final evaluation and checkpoint."""
        self.stopped = True


Callback = Callable[[Progress], object]
