"""How the host paces compiled programs, and how it waits for one before acting on a signal."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

# Each chunk maps its scratch memory afresh, which is slow for a large batch of images on a CPU.
_CHUNK_SECONDS = 2.0


@dataclass
class Pace:
    """Chooses chunks of about two seconds. Their lengths have no effect on results."""

    length: int = 1

    @contextmanager
    def chunk(self, most: int) -> Iterator[int]:
        length, started = min(self.length, most), time.perf_counter()
        yield length
        seconds = time.perf_counter() - started
        self.length = min(4 * self.length, math.ceil(length * _CHUNK_SECONDS / seconds), 2**20)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, and deliver them on leaving. A second acts at once.

    An exception in the middle of a chunk would lose the state that was donated to it.
    """
    caught: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def collect(number: int, frame: Any) -> None:
        caught.append(number)
        restore()

    previous = {number: signal.signal(number, collect) for number in numbers}
    try:
        yield caught
    finally:
        restore()
    for number in caught:
        signal.raise_signal(number)
