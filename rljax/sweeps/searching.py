"""A search: batches of trials, of which the poor stop early, and then the best on fresh seeds."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import Any

from rljax.config.names import shown
from rljax.errors import UsageError
from rljax.files import refusing_unwritable, replacing
from rljax.storage.folder import RunFolder
from rljax.sweeps.execution import Runner
from rljax.sweeps.jobs import fault, jobs, spread
from rljax.sweeps.points import Point, Range, Search
from rljax.sweeps.proposals import Attempt, proposed
from rljax.sweeps.trials import Planner, Trial, takes_integers

_EARLY_SHARE = 4  # a trial is first judged after its steps divided by this
# The folder of each stage, and what its runs do without. None of that has any effect on learning.
_LEFT_OUT: dict[str, dict[str, Any]] = {
    "early": {"diagnostics": False, "tensorboard": False, "wandb": None},
    "trials": {"diagnostics": False},
    "best": {},
}


@dataclass(frozen=True)
class Best:
    """The winner of a search, trained again on seeds that the search never saw.

    Attributes:
        settings: The searched options, by name.
        returns: Each of those seeds' evaluation.
        paths: The folder of that run, or one for each seed if they are apart.
    """

    settings: dict[str, Any]
    returns: list[float]
    paths: list[Path]

    @property
    def mean(self) -> float:
        """The mean of `returns`, which owes nothing to the luck that won the search."""
        return mean(self.returns)


class Searcher:
    """Only the proposals are noted. The scores are in the trials' folders, so a kill loses none."""

    def __init__(self, search: Search, planner: Planner, runner: Runner) -> None:
        self._search, self._runner, self._record = search, runner, runner.path / "search.json"
        self._planner = planner
        self._planned: dict[tuple[str, str], list[Trial]] = {}
        self._whole = self._check_ends()
        self._space = {
            name: shown(dict(x) if isinstance(x, Range) else x)
            for name, x in search.settings.items()
        }
        self._batches = self._noted_batches()
        self.paths: list[Path] = []  # of the trials that were trained to the end
        self.failures: dict[str, str] = {}

    def run(self) -> Best | None:
        """None after a dry run, or if no trial finished."""
        search, past, say = self._search, list[Attempt](), self._runner.say
        for batch in self._each_batch(past):
            if self._runner.execution.dry_run:
                for parameters in batch:
                    say(shown(self._settings(parameters)))
                return None
            past += self._tried(batch)
            scores = [x.score for x in past if x.score is not None]
            so_far = f" The best scores {max(scores):,.1f}." if scores else ""
            say(f"Searched {len(past):,} of {search.trials:,} trials.{so_far}", flush=True)
            self._note(past)
        finished = [x for x in past if x.score is not None]
        best = self._rerun(max(finished, key=lambda x: x.score or 0)) if finished else None
        self._note(past, best)
        return best

    def _each_batch(self, past: list[Attempt]) -> Iterator[list[dict[str, Any]]]:
        """Those that were noted, and then new ones, which go by `past` as it has grown."""
        search, index = self._search, 0
        while (left := search.trials - len(past)) > 0:
            if index == len(self._batches):
                self._batches.append(
                    proposed(search, self._whole, past, min(left, search.batch_size))
                )
                if not self._runner.execution.dry_run:
                    self._note(past)
            yield self._batches[index]
            index += 1

    def _tried(self, batch: list[dict[str, Any]]) -> list[Attempt]:
        early: list[float | None] = [None] * len(batch)
        going_on = list(range(len(batch)))
        if self._search.keep < 1:
            early = self._scores("early", batch)
            ranked = sorted((-score, i) for i, score in enumerate(early) if score is not None)
            going_on = sorted(i for _, i in ranked[: math.ceil(self._search.keep * len(batch))])
        final = dict(
            zip(going_on, self._scores("trials", [batch[i] for i in going_on]), strict=True)
        )
        return [Attempt(own, early[i], final.get(i)) for i, own in enumerate(batch)]

    def _scores(self, stage: str, batch: list[dict[str, Any]]) -> list[float | None]:
        """Train each, unless that has been done. One that fails has no score."""
        each = [self._plan(stage, parameters) for parameters in batch]
        trials = list({trial.path: trial for own in each for trial in own}.values())
        self._train(trials)
        if stage == "trials":
            self.paths = list(dict.fromkeys([*self.paths, *(trial.path for trial in trials)]))
        return [mean(returns) if (returns := _returns(own)) else None for own in each]

    def _rerun(self, winner: Attempt) -> Best | None:
        tuned_on = self._plan("trials", winner.parameters)[-1].stored
        seeds = {"seed": tuned_on["seed"] + tuned_on["num_seeds"]}
        trials = self._plan("best", winner.parameters, **seeds, num_seeds=self._search.final_seeds)
        self._train(trials)
        self._runner.warn(trials)
        if not (returns := _returns(trials)):
            return None
        best = Best(self._settings(winner.parameters), returns, [trial.path for trial in trials])
        self._runner.say(
            f"Best: {shown(best.settings)}\nIt scores {best.mean:,.1f} on {len(returns)} fresh "
            f"seeds, from {min(returns):,.1f} to {max(returns):,.1f}, in {best.paths[0]}"
        )
        return best

    def _train(self, trials: list[Trial]) -> None:
        self._runner.prepare(trials)
        self._runner.execute(spread(jobs(trials), self._runner.processes), quietly=True)
        for trial in trials:
            if why := fault(trial):
                self.failures[f"{trial.path.parent.name}/{trial.path.name}"] = why

    def _plan(self, stage: str, parameters: dict[str, Any], **changes: Any) -> list[Trial]:
        """Settings that come up again get the trial that they had."""
        point, key = Point(self._settings(parameters), None), (stage, json.dumps(parameters))
        if key not in self._planned:
            changes |= _LEFT_OUT[stage]
            try:
                trials = self._planner.at(point, stage, changes)
            except UsageError as error:  # values that are each allowed, but not together
                trials, self.failures[f"{stage}/{shown(point.grid)}"] = [], str(error)
            if stage == "early":
                trials = [
                    replace(x, stop_at=x.stored["total_steps"] // _EARLY_SHARE) for x in trials
                ]
            self._planned[key] = trials
        return self._planned[key]

    def _settings(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {
            name: parameters[name] if isinstance(x, Range) else x[parameters[name]]
            for name, x in self._search.settings.items()
        }

    def _check_ends(self) -> set[str]:
        """Plan each choice, and each end of a range. Returns the ranges that hold integers."""
        spans = self._search.settings
        values = {k: [x.low, x.high] if isinstance(x, Range) else x for k, x in spans.items()}
        first, stored = {name: own[0] for name, own in values.items()}, dict[str, Any]()
        for own in first, *({name: x} for name, rest in values.items() for x in rest[1:]):
            (trial, *_) = self._planner.at(Point(first | own, None), "checked")
            stored = trial.stored | stored
            if not trial.stored["eval_episodes"]:
                raise UsageError("A search goes by evaluations, so eval_episodes cannot be 0.")
        self._planner.refuse_unused()
        return {
            name
            for name, x in spans.items()
            if isinstance(x, Range) and takes_integers(stored, name, x.low, x.high)
        }

    def _noted_batches(self) -> list[list[dict[str, Any]]]:
        with suppress(FileNotFoundError):
            try:
                record = json.loads(self._record.read_bytes())
                space, batches = record["space"], record["batches"]
            except ValueError, LookupError, TypeError:
                raise UsageError(f"{self._record} is damaged. Restore it, or delete it.") from None
            if space != self._space:
                raise UsageError(
                    f"The search in {self._record.parent} was among other settings. Change them "
                    "back, or use a new folder."
                )
            return batches
        return []

    def _note(self, past: list[Attempt], best: Best | None = None) -> None:
        record = {
            "best": best and {"settings": best.settings, "returns": best.returns},
            "trials": [self._settings(x) | {"early_return": a, "return": b} for x, a, b in past],
            "space": self._space,
            "batches": self._batches,
        }
        with refusing_unwritable(self._record):
            self._record.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._record) as file:
                file.write(json.dumps(record, indent=1, default=shown).encode() + b"\n")


def _returns(trials: list[Trial]) -> list[float]:
    """Each seed's evaluation, or nothing if any has failed."""
    if any(map(fault, trials)):
        return []
    return [x for trial in trials for x in RunFolder(trial.path).read_summary()["eval_returns"]]
