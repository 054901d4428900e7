"""Waiting for a compiled program before acting on a signal."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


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
