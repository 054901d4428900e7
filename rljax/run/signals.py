"""Waiting for a compiled program before acting on a signal."""

import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A closing terminal may send SIGHUP twice, so only the others can be a second signal.
_INSISTENT = signal.SIGINT, signal.SIGTERM
_DEFERRED = *_INSISTENT, *([signal.SIGHUP] if os.name == "posix" else [])
_GRACE_SECONDS = 3.0  # longer than a chunk


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C, SIGTERM and SIGHUP in a list, and deliver them on leaving.

    An exception in the middle of a chunk would lose the state that was donated to it. A second
    signal acts at once.
    """
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return

    def collect(number: int, frame: Any) -> None:
        caught.append(number)
        for insistent in previous.keys() & _INSISTENT:
            signal.signal(insistent, previous[insistent])

    # nohup ignores SIGHUP, and so should the run.
    heeded = [x for x in _DEFERRED if signal.getsignal(x) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, collect) for number in heeded}
    try:
        with _ending_when_stuck():
            yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def _ending_when_stuck() -> Iterator[None]:
    """Python runs no handler while an env blocks inside a program, so a thread listens too."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    left = threading.Event()

    def listen() -> None:
        count = 0
        while received := reader.recv(1):
            count += received[0] in _DEFERRED
            if count > 1 and received[0] in _INSISTENT and not left.wait(_GRACE_SECONDS):
                for worker in multiprocessing.active_children():
                    worker.kill()
                os._exit(128 + received[0])

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        left.set()
        writer.shutdown(socket.SHUT_WR)  # which reaches the reader even if a fork holds a copy
        listener.join()
        writer.close()
        reader.close()
