"""`rljax.sweep` and `rljax.compare`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import jax

from rljax.agents import AgentOptions
from rljax.config.config_file import read_config
from rljax.config.resolving import Config, device_in_use
from rljax.errors import UsageError
from rljax.files import user_path
from rljax.options import Options, Whole
from rljax.reports.reading import results
from rljax.reports.reporting import report
from rljax.run.commands import check_unchanged
from rljax.storage.folder import RunFolder
from rljax.sweeps import cluster, executors
from rljax.sweeps.jobs import Job, fault, is_finished, jobs, remarks
from rljax.sweeps.points import spelled
from rljax.sweeps.sizing import Sizing
from rljax.sweeps.trials import Planner, Trial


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


@dataclass(frozen=True)
class Study:
    """What `sweep` and `compare` return.

    Attributes:
        path: The folder that holds the trials' folders.
        trials: Each trial's folder. With `index`, only those of that job.
        failures: By the name of each trial that did not finish with all of its seeds, why.
    """

    path: Path
    trials: list[Path]
    failures: dict[str, str]

    def results(self) -> list[dict[str, Any]]:
        """A tidy table with a row for each seed of each trial, as from `rljax.results`."""
        return results(self.trials)


def sweep(
    config: str | PathLike[str] | Mapping[str, Any],
    *,
    out: str | PathLike[str],
    progress: bool = True,
    dry_run: bool = False,
    index: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    same_code: bool = False,
    **settings: Any,
) -> Study:
    """Run the trials of a sweep file, or of a dict like one, each in a folder under `out`.

    Finished trials are skipped, and those cut off are resumed. A failed one is listed, and stops
    no other.

    Args:
        config: The sweep file's path, or a dict with the same keys.
        out: The folder that holds the trials' folders.
        progress: Whether to print how the trials get on.
        dry_run: List the trials and write their configs, but run none.
        index: Run only this job, from 0, as in a Slurm array. `dry_run` numbers them.
        workers: Local processes. None is one per GPU, or else per core. 0 runs trials in this one.
        ray: The address of a Ray cluster to run on, or `auto`.
        same_code: Vouch that the edits to your own code since the trials began make no difference.
        **settings: Options of the run or the agent, which override those in `config`.
    """
    execution = _execution(
        dry_run=dry_run, index=index, workers=workers, ray=ray, same_code=same_code
    )
    if isinstance(config, Mapping):
        values = spelled(dict(config))
    else:
        values = {"name": Path(config).stem} | read_config(user_path(config))
    return _study([values], settings, out, execution, print if progress else _quiet)


def compare(
    agents: Mapping[str, AgentOptions | str],
    envs: Sequence[Any],
    *,
    out: str | PathLike[str],
    num_seeds: int = 5,
    progress: bool = True,
    dry_run: bool = False,
    index: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    same_code: bool = False,
    **settings: Any,
) -> Study:
    """Train each named agent on each env, as a sweep, and write `report.html` in `out`.

    With `dry_run` or `index` there is no report.

    Args:
        agents: By the name that the report gives it, each agent's options or its name, as `"dqn"`.
        envs: The envs, each as `train` takes it.
        out: The folder that holds the trials' folders.
        num_seeds: The number of seeds for each agent on each env.
        progress: Whether to print how the trials get on.
        dry_run: List the trials and write their configs, but run none.
        index: Run only this job, from 0, as in a Slurm array. `dry_run` numbers them.
        workers: Local processes. None is one per GPU, or else per core. 0 runs trials in this one.
        ray: The address of a Ray cluster to run on, or `auto`.
        same_code: Vouch that the edits to your own code since the trials began make no difference.
        **settings: Options for all agents. One that an agent also sets itself is refused.
    """
    if not isinstance(agents, Mapping) or not agents:
        raise UsageError("agents should be a dict of names and agents, as in {'dqn': rljax.DQN()}.")
    execution = _execution(
        dry_run=dry_run, index=index, workers=workers, ray=ray, same_code=same_code
    )
    grid = {"grid": {"env": list(envs) if isinstance(envs, list | tuple) else [envs]}}
    for name, agent in agents.items():
        if isinstance(agent, AgentOptions) and (both := agent.given().keys() & settings.keys()):
            raise UsageError(f"{min(both)} is set both on {name} and for all agents. Set only one.")
    shared = settings | {"num_seeds": num_seeds, "sweep": grid}
    sweeps = [shared | {"name": name, "agent": agent} for name, agent in agents.items()]
    study = _study(sweeps, {}, out, execution, print if progress else _quiet)
    if not execution.dry_run and execution.index is None:
        report(study.trials, out=study.path / "report.html", progress=progress)
    return study


def _execution(**given: Any) -> Execution:
    if given["ray"] and given["workers"] is not None:
        raise UsageError("workers has no effect beside ray, whose cluster has its own.")
    return Execution(**given)


def _study(
    sweeps: list[dict[str, Any]],
    overrides: dict[str, Any],
    out: str | PathLike[str],
    execution: Execution,
    say: Callable[..., None],
) -> Study:
    path = user_path(out).resolve()
    if execution.ray:
        cluster.require_ray()
    here = partial(cluster.device_of, execution.ray) if execution.ray else device_in_use
    sizing = Sizing(path, here)
    with jax.default_device(jax.devices("cpu")[0]):  # so that a GPU's memory stays free for trials
        planner = Planner(path, sizing.device)
        chosen = jobs([trial for values in sweeps for trial in planner.trials(values, overrides)])
    numbers = range(len(chosen))
    if (index := execution.index) is not None:
        if index not in numbers:
            raise UsageError(f"Bad index {index}: this sweep's jobs are 0 to {len(chosen) - 1}.")
        chosen, numbers = [chosen[index]], numbers[index : index + 1]
    trials = [trial for job in chosen for trial in _trials(job)]
    if not (execution.dry_run or execution.ray):
        executors.check_fits_here([trial for trial in trials if not is_finished(trial)])
    sizing.settle()
    _write_configs(trials, execution.same_code)
    finished = sum(map(is_finished, trials))
    say(f"Trials: {len(trials):,}, of which finished: {finished:,}. Jobs: {len(chosen):,}.")
    if devices := {trial.stored["sized_for"] for trial in trials} - {None}:
        say(f"Presets are sized for: {', '.join(sorted(devices))}. To change that, set sized_for.")
    if execution.dry_run:
        for number, job in zip(numbers, chosen, strict=True):
            for trial in _trials(job):
                say(f"job {number}  {trial.path.name}")
        return Study(path, [trial.path for trial in trials], {})
    _execute([x for x in chosen if not all(map(is_finished, _trials(x)))], execution, say)
    failures = {trial.path.name: why for trial in trials if (why := fault(trial))}
    say(f"{len(trials) - len(failures):,} finished and {len(failures):,} failed, in {path}")
    for name, why in failures.items():
        say(f"failed  {name}: {why}")
    for trial in trials:
        for remark in dict.fromkeys(remarks(trial)):
            warnings.warn(f"{trial.path.name}: {remark}", RuntimeWarning, stacklevel=3)
    return Study(path, [trial.path for trial in trials], failures)


def _write_configs(trials: list[Trial], same_code: bool) -> None:
    """Only once it is sure that none would overwrite another run's."""
    for trial in trials:
        if (folder := RunFolder(trial.path)).has_begun():
            check_unchanged(f"The sweep's {trial.path.name}", trial.stored, folder.read_config())
            if not same_code:
                trial.identity.check(folder, Config.resolve(trial.agent, trial.given))
    for trial in trials:
        if not (folder := RunFolder(trial.path)).has_begun():
            folder.plan(trial.stored)
        trial.identity.note(folder)


def _execute(waiting: list[Job], execution: Execution, say: Callable[..., None]) -> None:
    if not waiting:
        return
    if jax.default_backend() == "tpu" and not execution.ray:  # which only one process can open
        if execution.workers:
            raise UsageError("workers cannot share a TPU. Leave it unset, or use --ray.")
        done = executors.in_this_process(waiting)
    elif execution.workers == 0 or not executors.can_be_sent(waiting):
        if execution.ray or execution.workers:
            raise UsageError(
                "The agent or env cannot be pickled, so it can run only with workers=0."
            )
        done = executors.in_this_process(waiting)
    elif execution.ray:
        done = cluster.on_ray(waiting, execution.ray)
    else:
        done = executors.in_processes(waiting, execution.workers)
    with closing(done):
        for count, job in enumerate(done, 1):
            for trial in _trials(job):
                outcome = "failed" if fault(trial) else "finished"
                say(f"[{count}/{len(waiting)}] {outcome}  {trial.path.name}", flush=True)


def _trials(job: Job) -> list[Trial]:
    return [trial for stage in job for trial in stage]


def _quiet(*_: Any, **__: Any) -> None:
    pass
