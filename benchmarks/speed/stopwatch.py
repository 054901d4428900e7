"""A contender's side of a race: it runs only during the turns that it reads from its input."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from typing import Any

MARK = "stopwatch: "  # libraries print lines of their own


class Stopwatch:
    """Prints its start-up's seconds after the warm-up, and then each turn's env steps per second.

    Turns hold whole cycles, so that none misses a rollout's updates or counts them twice.
    """

    def __init__(self, warm_steps: int, cycle: int) -> None:
        self.steps, self._warm_steps, self._cycle = 0, warm_steps, cycle
        self._since, self._seconds = (time.perf_counter(), 0), 0.0

    def tick(self, steps: int) -> None:
        self.steps += steps
        if self.steps % self._cycle or self.steps < self._warm_steps:
            return
        seconds = time.perf_counter() - self._since[0]
        if seconds < self._seconds:
            return
        figure = (self.steps - self._since[1]) / seconds if self._seconds else seconds
        print(f"\n{MARK}{figure}", flush=True)
        if not (turn := sys.stdin.readline()):
            for child in multiprocessing.active_children():
                child.kill()
            os._exit(0)
        self._since, self._seconds = (time.perf_counter(), self.steps), float(turn)

    def watch(self, owner: type, method: str, steps: Callable[[Any], int]) -> None:
        """Tick after each call of a method, by the `steps` that the call took."""
        original = getattr(owner, method)

        def timed(instance: Any, *arguments: Any) -> Any:
            result = original(instance, *arguments)
            self.tick(steps(instance))
            return result

        setattr(owner, method, timed)
