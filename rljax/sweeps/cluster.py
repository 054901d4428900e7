"""Jobs on a Ray cluster."""

import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rljax.envs.gymnasium.registry import users_specs
from rljax.errors import UsageError
from rljax.storage.trial_errors import note_error
from rljax.sweeps.executors import in_a_process
from rljax.sweeps.jobs import Job, is_finished, trials_of

_RETRIES = 5  # of a job whose node is lost


def require_ray() -> None:
    if not find_spec("ray"):
        raise UsageError("ray needs the extra of that name: pip install 'rljax[ray]'")


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Gives the module. A connection that the user had made stays."""
    import ray

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    was_connected = ray.is_initialized()
    try:
        ray.init(address, logging_level="ERROR", ignore_reinit_error=True)
    except (ConnectionError, ValueError) as error:
        raise UsageError(f"Cannot reach Ray at {address}: {error}") from None
    try:
        yield ray
    finally:
        if not was_connected:
            ray.shutdown()


def device_of(address: str) -> str:
    """The kind that jobs get on the cluster, whatever the machine that plans them has."""
    with _connected(address) as ray:
        return "accelerator" if ray.cluster_resources().get("GPU") else "cpu"


def slots_of(address: str) -> int:
    """How many jobs the cluster runs at once."""
    with _connected(address) as ray:
        has = ray.cluster_resources()
        return int(has.get("GPU") or has["CPU"])


def on_ray(jobs: Sequence[Job], address: str) -> Generator[Job]:
    """Each job gets a GPU if the cluster has any. One whose node is lost resumes on another."""
    with _connected(address) as ray:
        has = ray.cluster_resources()
        gpus = int(has.get("GPU", 0))
        needs = {
            "num_gpus": min(1, gpus),
            "num_cpus": max(1, has["CPU"] // gpus // 2) if gpus else 1,
        }
        task = ray.remote(max_retries=_RETRIES, **needs)(in_a_process)
        path = [str(Path(entry).resolve()) for entry in sys.path]
        specs = users_specs()

        def submit(job: Job) -> Any:
            memory = {} if gpus else {"memory": max(trial.size for trial in trials_of(job))}
            return task.options(**memory).remote(job, path, specs)

        waiting = {submit(job): job for job in jobs}
        try:
            while waiting:
                (done,), _ = ray.wait(list(waiting))
                job = waiting.pop(done)
                try:
                    ray.get(done)
                except ray.exceptions.RayError as error:
                    for trial in (x for x in trials_of(job) if not is_finished(x)):
                        note_error(trial.path, str(getattr(error, "cause", error)), str(error))
                yield job
        finally:  # a connection that stays would keep the tasks alive
            for reference in waiting:
                ray.cancel(reference, force=True)
