"""Where a sweep's jobs run, and what it says of them."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path

import jax

from rljax.config.resolving import Config, device_in_use
from rljax.errors import UsageError
from rljax.machine import usable_cores
from rljax.options import Options, Whole
from rljax.run.commands import check_unchanged
from rljax.storage.folder import RunFolder
from rljax.sweeps import cluster, executors
from rljax.sweeps.jobs import Job, fault, is_finished, remarks, trials_of
from rljax.sweeps.sizing import Sizing
from rljax.sweeps.trials import Trial

Say = Callable[..., None]


class Execution(Options):
    dry_run: bool = False
    """List the trials and write their configs, but run none."""
    index: Whole | None = None
    """Run only this job, from 0, as in a Slurm array. --dry-run numbers them."""
    workers: Whole | None = None
    """Local processes. none is one per GPU, or else per core. 0 runs trials in this process."""
    ray: str | None = None
    """The address of a Ray cluster to run on, or auto."""
    same_code: bool = False
    """Vouch that the edits to your own code since the trials began make no difference."""


class Runner:
    """Runs planned trials in the folder `path`."""

    def __init__(self, path: Path, execution: Execution, say: Say) -> None:
        if execution.ray and execution.workers is not None:
            raise UsageError("workers has no effect beside ray, whose cluster has its own.")
        if execution.ray:
            cluster.require_ray()
        here = partial(cluster.device_of, execution.ray) if execution.ray else device_in_use
        self.path, self.execution, self.say = path, execution, say
        self.sizing = Sizing(path, here)

    @cached_property
    def processes(self) -> int:
        """How many jobs can run at once."""
        if self.execution.ray:
            return cluster.slots_of(self.execution.ray)
        if self.execution.workers is not None:
            return max(1, self.execution.workers)
        return {"cpu": usable_cores(), "gpu": jax.device_count()}.get(jax.default_backend(), 1)

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Write their configs, but only once it is sure that none would overwrite another run's."""
        if not (self.execution.dry_run or self.execution.ray):
            executors.check_fits_here([trial for trial in trials if not is_finished(trial)])
        self.sizing.settle()
        for trial in trials:
            if (folder := RunFolder(trial.path)).has_begun():
                check_unchanged(
                    f"The sweep's {trial.path.name}", trial.stored, folder.read_config()
                )
                if not self.execution.same_code:
                    trial.identity.check(folder, Config.resolve(trial.agent, trial.given))
        for trial in trials:
            if not (folder := RunFolder(trial.path)).has_begun():
                folder.plan(trial.stored)
            trial.identity.note(folder)

    def execute(self, jobs: Sequence[Job], quietly: bool = False) -> None:
        waiting = [job for job in jobs if not all(map(is_finished, trials_of(job)))]
        if not waiting:
            return
        with closing(self._started(waiting)) as done:
            for count, job in enumerate(done, 1):
                for trial in () if quietly else trials_of(job):
                    outcome = "failed" if fault(trial) else "finished"
                    self.say(f"[{count}/{len(waiting)}] {outcome}  {trial.path.name}", flush=True)

    def warn(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            for remark in dict.fromkeys(remarks(trial)):
                warnings.warn(f"{trial.path.name}: {remark}", RuntimeWarning, stacklevel=4)

    def _started(self, jobs: Sequence[Job]) -> Generator[Job]:
        ray, workers = self.execution.ray, self.execution.workers
        if jax.default_backend() == "tpu" and not ray:  # which only one process can open
            if workers:
                raise UsageError("workers cannot share a TPU. Leave it unset, or use --ray.")
            return executors.in_this_process(jobs)
        if workers == 0 or not executors.can_be_sent(jobs):
            if ray or workers:
                raise UsageError(
                    "The agent or env cannot be pickled, so it can run only with workers=0."
                )
            return executors.in_this_process(jobs)
        return cluster.on_ray(jobs, ray) if ray else executors.in_processes(jobs, workers)
