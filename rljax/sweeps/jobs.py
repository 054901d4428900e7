"""A job of a sweep: trials that one process runs, side by side where they can."""

import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rljax.errors import ResultWarning, TrainingError, UsageError
from rljax.memory import TooLarge
from rljax.run.commands import Request, resume_with, train_together
from rljax.run.progress import Callback, Progress
from rljax.storage.folder import RunFolder
from rljax.storage.status import DONE, doubts, status, unlearned
from rljax.storage.trial_errors import ERROR, note_error, noted_error
from rljax.sweeps.trials import Trial

MOST_SEEDS = 256  # in one program, unless one trial has more
_WARNINGS = "warnings.txt"
_PATIENCE = 120.0  # seconds to wait for a process that is still saving its trial

Job = list[list[Trial]]  # stages, which follow one another only in a curriculum


def jobs(trials: Sequence[Trial]) -> list[Job]:
    """They depend only on the trials, so every machine numbers them alike."""
    chains: dict[Path, list[Trial]] = {}
    roots: dict[Path, Path] = {}
    for trial in trials:
        roots[trial.path] = roots[trial.after] if trial.after else trial.path
        chains.setdefault(roots[trial.path], []).append(trial)
    groups: dict[tuple, list[list[Trial]]] = {}
    seeds: dict[tuple, int] = {}
    found = []
    for chain in chains.values():
        key, count = tuple(trial.program for trial in chain), chain[0].stored["num_seeds"]
        # Seeds that were given folders of their own are meant for processes of their own.
        if key not in groups or seeds[key] + count > MOST_SEEDS or chain[0].apart:
            groups[key], seeds[key] = [], 0
            found.append(groups[key])
        groups[key].append(chain)
        seeds[key] += count
    return [list(map(list, zip(*group, strict=True))) for group in found]


def spread(found: Sequence[Job], processes: int) -> list[Job]:
    """Jobs of one stage, divided further where a process would otherwise have none."""
    total = sum(len(trials) for (trials,) in found)
    counts = [max(1, len(trials) * min(processes, total) // total) for (trials,) in found]
    return [[job[0][i::n]] for job, n in zip(found, counts, strict=True) for i in range(n)]


def trials_of(job: Job) -> list[Trial]:
    return [trial for stage in job for trial in stage]


def is_finished(trial: Trial) -> bool:
    """With all of its seeds or not."""
    return status(_summary(trial.path), trial.stored) in DONE


def fault(trial: Trial) -> str | None:
    """Why a trial that has had its turn is not finished with all of its seeds."""
    if failures := _summary(trial.path).get("failures"):
        return "; ".join(f"seed {x['seed']}: {x['quantity']} was not finite" for x in failures)
    return None if is_finished(trial) else noted_error(trial.path) or "it did not finish"


def remarks(trial: Trial) -> list[str]:
    """What `train` would have warned of, in the trial's last turn and about its result."""
    path, summary = trial.path / _WARNINGS, _summary(trial.path)
    noted = path.read_text("utf-8").splitlines() if path.exists() else []
    doubted = doubts(summary) + unlearned(summary) if is_finished(trial) else []
    return noted + [f"Seed {seed} {doubt}." for seed, doubt in doubted]


def run_job(job: Job) -> None:
    """A trial's failure is noted in its folder, and stops no other."""
    failed: set[Path | None] = set()
    for stage in job:
        waiting = []
        for trial in (trial for trial in stage if not is_finished(trial)):
            RunFolder(trial.path).wait_until_free(_PATIENCE)
            for name in ERROR, _WARNINGS:
                (trial.path / name).unlink(missing_ok=True)
            if trial.after in failed:
                note_error(trial.path, "the increment before it failed", "")
            elif not is_finished(trial):
                waiting.append(trial)
        begun = [trial for trial in waiting if RunFolder(trial.path).has_begun()]
        for trials in [x for x in waiting if x not in begun], *([trial] for trial in begun):
            with _noting_warnings(trials):
                _run(trials)
        failed |= {trial.path for trial in stage if not is_finished(trial)}


@contextmanager
def _noting_warnings(trials: list[Trial]) -> Iterator[None]:
    """In the trials' folders, since nobody reads what another process or machine prints."""

    def note(message: Warning | str, kind: type[Warning], *_: object) -> None:
        for trial in () if issubclass(kind, ResultWarning) else trials:  # which a summary holds
            with suppress(OSError), (trial.path / _WARNINGS).open("a", encoding="utf-8") as file:
                print(*str(message).split(), file=file)

    with warnings.catch_warnings():
        warnings.showwarning = note  # type: ignore[assignment]
        yield


def _request(trial: Trial) -> Request:
    folder, only_scored = RunFolder(trial.path), trial.stop_at is not None
    return Request(trial.agent, trial.given, trial.stored, folder, trial.identity, only_scored)


def _callbacks(trial: Trial) -> list[Callback]:
    def stop_early(progress: Progress) -> None:
        if progress.step >= (trial.stop_at or 0):
            progress.stop()

    return [] if trial.stop_at is None else [stop_early]


def _run(trials: list[Trial]) -> None:
    if len(trials) == 1:
        _run_alone(trials[0])
    elif trials:
        try:
            train_together(list(map(_request, trials)), _callbacks(trials[0]))
        except TooLarge:
            _run(trials[: len(trials) // 2])
            _run(trials[len(trials) // 2 :])
        except Exception:  # so that one trial's fault is not blamed on all
            for trial in trials:
                _run_alone(trial)
        else:  # a shared program does not raise for a trial that has lost all of its seeds
            for trial in trials:
                if why := not is_finished(trial) and fault(trial):
                    note_error(trial.path, why, "")


def _run_alone(trial: Trial) -> None:
    try:
        resume_with(_request(trial), _callbacks(trial))
    except Exception as error:
        known = isinstance(error, UsageError | TrainingError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        if isinstance(error, TooLarge) and trial.stored["num_seeds"] > 1:
            message += " Or set sweep.split_seeds."
        note_error(trial.path, message, traceback.format_exc())


def _summary(path: Path) -> dict:
    with suppress(UsageError):  # it is damaged, and resuming writes it again
        return RunFolder(path).read_summary()
    return {}
