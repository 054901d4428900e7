"""Where pieces run: here, or in local processes. Each way yields them when done."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import jax
import numpy as np

from rljax.errors import UsageError
from rljax.run.memory import available_bytes
from rljax.study.pieces import Piece, is_finished, note_error, noted_error, run_piece

_WORKER = Path(__file__).with_name("worker.py")
_PROCESS_BYTES = 1e9  # that one needs besides its replay


class Slot(NamedTuple):
    """A process's share of the machine."""

    cores: Sequence[int] = ()
    gpu: str | None = None


_ANYWHERE = Slot()


def can_be_sent(pieces: Sequence[Piece]) -> bool:
    with suppress(pickle.PickleError, TypeError, RuntimeError, ValueError):
        return all(cloudpickle.dumps(piece) for piece in pieces)
    return False


def in_this_process(pieces: Sequence[Piece]) -> Generator[Piece, None, None]:
    for piece in pieces:
        run_piece(piece)
        yield piece


def in_processes(pieces: Sequence[Piece], workers: int | None) -> Generator[Piece, None, None]:
    """A process for each piece, so that a crash ends only that."""
    free: queue.SimpleQueue[Slot] = queue.SimpleQueue()
    slots, stop = _slots(pieces, workers), threading.Event()
    for slot in slots:
        free.put(slot)

    def run(piece: Piece) -> Piece:
        slot = free.get()
        try:
            return in_a_process(piece, sys.path, slot, stop)
        finally:
            free.put(slot)

    threads = ThreadPoolExecutor(len(slots))
    try:
        for done in as_completed([threads.submit(run, piece) for piece in pieces]):
            yield done.result()
    finally:
        stop.set()
        threads.shutdown(cancel_futures=True)


def in_a_process(
    piece: Piece,
    path: list[str],
    slot: Slot = _ANYWHERE,
    stop: threading.Event | None = None,
) -> Piece:
    """Once `stop` is set, the process saves its trials and ends."""
    if not all(trial.path.is_dir() for stage in piece for trial in stage):
        raise UsageError(
            f"A node does not see {piece[0][0].path.parent}. It must be a shared folder."
        )
    variables = os.environ | ({"CUDA_VISIBLE_DEVICES": slot.gpu} if slot.gpu else {})
    job = pickle.dumps((path, slot.cores)) + cloudpickle.dumps(partial(run_piece, piece))
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        # In a session of its own, so that Ctrl-C reaches it once, through `stop`.
        process = subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=variables,
            start_new_session=True,
        )
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(job)
            process.stdin.flush()
            while process.poll() is None and not (stop or threading.Event()).wait(0.05):
                pass
        if process.wait() and not (stop and stop.is_set()):
            output.seek(0)
            details = output.read()[-10_000:]
            for trial in (trial for stage in piece for trial in stage):
                if not (is_finished(trial) or noted_error(trial.path)):
                    note_error(
                        trial.path, f"its process died with exit code {process.returncode}", details
                    )
    return piece


def _slots(pieces: Sequence[Piece], workers: int | None) -> list[Slot]:
    """One for each GPU, or else for each core as far as the memory goes."""
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    gpus: list[str | None] = [None]
    if jax.default_backend() == "cpu":
        largest = max(sum(trial.size for trial in stage) for piece in pieces for stage in piece)
        most = min(
            len(cores) or os.cpu_count() or 1, available_bytes() // (largest + _PROCESS_BYTES)
        )
    else:
        visible = os.environ.get(
            "CUDA_VISIBLE_DEVICES", ",".join(map(str, range(jax.device_count())))
        )
        gpus = list(visible.split(",")[: jax.device_count()])
        most = len(gpus)
    count = min(workers or max(1, int(most)), len(pieces))
    shares = (
        np.array_split(np.array(cores, int), count)
        if count <= len(cores)
        else [np.array([])] * count
    )
    return [Slot(share.tolist(), gpus[index % len(gpus)]) for index, share in enumerate(shares)]
