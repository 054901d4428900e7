"""Where jobs run: here, or in local processes. Each way yields them when done."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import jax
import numpy as np

from rljax.envs.gymnasium.registry import add_specs, users_specs
from rljax.errors import UNSENDABLE, UsageError
from rljax.machine import usable_cores
from rljax.memory import available_bytes, total_bytes
from rljax.storage.trial_errors import note_error, noted_error
from rljax.sweeps.jobs import Job, is_finished, run_job, trials_of
from rljax.sweeps.trials import Trial

_WORKER = Path(__file__).with_name("worker.py")
_PROCESS_BYTES = 1e9  # that one needs besides its replay
_GPU_SHARE = "XLA_PYTHON_CLIENT_MEM_FRACTION"  # which each process takes at its start


class Slot(NamedTuple):
    """A process's share of the machine."""

    cores: Sequence[int] = ()
    gpu: str | None = None
    sharers: int = 1  # of that GPU

    def variables(self) -> dict[str, str]:
        if self.gpu is None:
            return {}
        share = float(os.environ.get(_GPU_SHARE, 0.75)) / self.sharers
        return {"CUDA_VISIBLE_DEVICES": self.gpu, _GPU_SHARE: f"{share:.4f}"}


_ANYWHERE = Slot()


def check_fits_here(trials: Sequence[Trial]) -> None:
    total = total_bytes()
    for trial in (trial for trial in trials if trial.size > total):
        raise UsageError(
            f"Trial {trial.path.name} needs about {trial.size / 1e9:,.1f} GB, but the "
            f"{jax.default_backend()} has {total / 1e9:,.1f} GB."
            + " Set sweep.split_seeds."
            * (trial.stored["num_seeds"] > 1)
        )


def can_be_sent(jobs: Sequence[Job]) -> bool:
    with suppress(*UNSENDABLE):
        return all(cloudpickle.dumps(job) for job in jobs)
    return False


def in_this_process(jobs: Sequence[Job]) -> Generator[Job]:
    for job in jobs:
        run_job(job)
        yield job


def in_processes(jobs: Sequence[Job], workers: int | None) -> Generator[Job]:
    """A process for each job, so that a crash ends only that."""
    free: queue.SimpleQueue[Slot] = queue.SimpleQueue()
    slots, stop = _slots(jobs, workers), threading.Event()
    specs, processes = users_specs(), list[subprocess.Popen]()
    for slot in slots:
        free.put(slot)

    def run(job: Job) -> Job:
        slot = free.get()
        try:
            return in_a_process(job, sys.path, specs, slot, stop, processes.append)
        finally:
            free.put(slot)

    threads = ThreadPoolExecutor(len(slots))
    try:
        for done in as_completed([threads.submit(run, job) for job in jobs]):
            yield done.result()
    finally:
        stop.set()
        try:
            threads.shutdown(cancel_futures=True)
        except KeyboardInterrupt:  # a second one, which does not wait for the trials to be saved
            for process in processes:
                process.kill()
            raise


def in_a_process(
    job: Job,
    path: list[str],
    specs: dict[str, bytes],
    slot: Slot = _ANYWHERE,
    stop: threading.Event | None = None,
    on_start: Callable[[subprocess.Popen], None] = lambda _: None,
) -> Job:
    """It gets the modules on `path` and the ids in `specs`. At `stop`, it saves and ends."""
    if not all(trial.path.is_dir() for trial in trials_of(job)):
        raise UsageError(
            f"A node does not see {job[0][0].path.parent}. It must be a shared folder."
        )
    message = pickle.dumps((path, slot.cores)) + cloudpickle.dumps(partial(_run_with, specs, job))
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        # In a session of its own, so that Ctrl-C reaches it once, through `stop`.
        process = subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=os.environ | slot.variables(),
            start_new_session=True,
        )
        on_start(process)
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(message)
            process.stdin.flush()
            while process.poll() is None and not (stop or threading.Event()).wait(0.05):
                pass
        if process.wait() and not (stop and stop.is_set()):
            output.seek(0)
            details = output.read()[-10_000:]
            for trial in trials_of(job):
                if not (is_finished(trial) or noted_error(trial.path)):
                    note_error(
                        trial.path, f"its process died with exit code {process.returncode}", details
                    )
    return job


def _run_with(specs: dict[str, bytes], job: Job) -> None:
    add_specs(specs)
    run_job(job)


def _slots(jobs: Sequence[Job], workers: int | None) -> list[Slot]:
    """One for each GPU, or else for each core as far as the memory goes."""
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    gpus: list[str | None] = [None]
    if jax.default_backend() == "cpu":
        largest = max(sum(trial.size for trial in stage) for job in jobs for stage in job)
        most = min(usable_cores(), available_bytes() // (largest + _PROCESS_BYTES))
    else:
        visible = os.environ.get(
            "CUDA_VISIBLE_DEVICES", ",".join(map(str, range(jax.device_count())))
        )
        gpus = list(visible.split(",")[: jax.device_count()])
        most = len(gpus)
    count = min(workers or max(1, int(most)), len(jobs))
    shares = (
        np.array_split(np.array(cores, int), count)
        if count <= len(cores)
        else [np.array([])] * count
    )
    own = [gpus[index % len(gpus)] for index in range(count)]
    return [Slot(x.tolist(), gpu, own.count(gpu)) for x, gpu in zip(shares, own, strict=True)]
