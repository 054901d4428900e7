"""`rljax.sweep` and `rljax.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from rljax.agents import AgentOptions
from rljax.config.config_file import read_config
from rljax.errors import UsageError
from rljax.files import user_path
from rljax.reports.reading import results
from rljax.reports.reporting import report
from rljax.sweeps.execution import Execution, Runner, Say
from rljax.sweeps.jobs import fault, is_finished, jobs, trials_of
from rljax.sweeps.points import Search, spelled
from rljax.sweeps.searching import Best, Searcher
from rljax.sweeps.trials import Planner, Trial


@dataclass(frozen=True)
class Study:
    """What `sweep` and `compare` return.

    Attributes:
        path: The folder that holds the trials' folders.
        trials: Each trial's folder. With `index`, only those of that job. In a search, those that
            were not stopped early.
        failures: By the name of each trial that did not finish with all of its seeds, why.
        best: The winner of a search, or None.
    """

    path: Path
    trials: list[Path]
    failures: dict[str, str]
    best: Best | None = None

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
    runner = _runner(
        out, progress, dry_run=dry_run, index=index, workers=workers, ray=ray, same_code=same_code
    )
    if isinstance(config, Mapping):
        values = spelled(dict(config))
    else:
        values = {"name": Path(config).stem} | read_config(user_path(config))
    planner = Planner(runner.path, runner.sizing.device).of(values, settings)
    if search := planner.sweep.search:
        return _searched(planner, search, runner)
    return _study(planner.trials(), runner)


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
    runner = _runner(
        out, progress, dry_run=dry_run, index=index, workers=workers, ray=ray, same_code=same_code
    )
    grid = {"grid": {"env": list(envs) if isinstance(envs, list | tuple) else [envs]}}
    for name, agent in agents.items():
        if isinstance(agent, AgentOptions) and (both := agent.given().keys() & settings.keys()):
            raise UsageError(f"{min(both)} is set both on {name} and for all agents. Set only one.")
    shared = settings | {"num_seeds": num_seeds, "sweep": grid}
    sweeps = [shared | {"name": name, "agent": agent} for name, agent in agents.items()]
    planner = Planner(runner.path, runner.sizing.device)
    study = _study([x for values in sweeps for x in planner.of(values, {}).trials()], runner)
    if not runner.execution.dry_run and runner.execution.index is None:
        report(study.trials, out=study.path / "report.html", progress=progress)
    return study


def _study(planned: list[Trial], runner: Runner) -> Study:
    path, execution, say = runner.path, runner.execution, runner.say
    chosen = jobs(planned)
    numbers = range(len(chosen))
    if (index := execution.index) is not None:
        if index not in numbers:
            raise UsageError(f"Bad index {index}: this sweep's jobs are 0 to {len(chosen) - 1}.")
        chosen, numbers = [chosen[index]], numbers[index : index + 1]
    trials = [trial for job in chosen for trial in trials_of(job)]
    runner.prepare(trials)
    finished = sum(map(is_finished, trials))
    say(f"Trials: {len(trials):,}, of which finished: {finished:,}. Jobs: {len(chosen):,}.")
    if devices := {trial.stored["sized_for"] for trial in trials} - {None}:
        say(f"Presets are sized for: {', '.join(sorted(devices))}. To change that, set sized_for.")
    if execution.dry_run:
        for number, job in zip(numbers, chosen, strict=True):
            for trial in trials_of(job):
                say(f"job {number}  {trial.path.name}")
        return Study(path, [trial.path for trial in trials], {})
    runner.execute(chosen)
    failures = {trial.path.name: why for trial in trials if (why := fault(trial))}
    say(f"{len(trials) - len(failures):,} finished and {len(failures):,} failed, in {path}")
    _list_failures(failures, say)
    runner.warn(trials)
    return Study(path, [trial.path for trial in trials], failures)


def _searched(planner: Planner, search: Search, runner: Runner) -> Study:
    if runner.execution.index is not None:
        raise UsageError("A search cannot be split by index, since each batch needs the last one.")
    searcher = Searcher(search, planner, runner)
    best = searcher.run()
    _list_failures(searcher.failures, runner.say)
    return Study(runner.path, searcher.paths, searcher.failures, best)


def _list_failures(failures: dict[str, str], say: Say) -> None:
    for name, why in failures.items():
        say(f"failed  {name}: {why}")


def _runner(out: str | PathLike[str], progress: bool, **given: Any) -> Runner:
    return Runner(user_path(out).resolve(), Execution(**given), print if progress else _quiet)


def _quiet(*_: Any, **__: Any) -> None:
    pass
