"""What happens between the chunks of a run: logging, evaluation, callbacks and checkpoints."""

import time
from collections.abc import Sequence, Sized
from typing import Any

from rljax.run import snapshot
from rljax.run.best import Best
from rljax.run.checkpoints import Checkpoint
from rljax.run.display import Display
from rljax.run.evaluation import Evaluator
from rljax.run.metrics import Episode, EpisodeLog, mean
from rljax.run.progress import Callback, Progress, stop_at_return
from rljax.run.provenance import provenance
from rljax.run.recorder import Recorder
from rljax.run.trainer import Trainer


class Host:
    """Only checkpoints depend on the clock, so a resumed run logs what an unbroken one would."""

    def __init__(
        self,
        trainer: Trainer,
        evaluator: Evaluator | None,
        recorder: Recorder,
        display: Display,
        callbacks: Sequence[Callback],
        checkpoint: Checkpoint | None,
        started: float,
    ) -> None:
        self.trainer, self.evaluator, self.recorder = trainer, evaluator, recorder
        self.run, self.display, self._callbacks = trainer.run, display, list(callbacks)
        self._describes = bool(callbacks or self.run.log_info)
        if self.run.stop_at_return is not None:
            self._callbacks.append(stop_at_return(self.run.stop_at_return))
        seeds, record = self.run.num_seeds, checkpoint.record if checkpoint else {}
        before = record.get("summary", {})
        self._log = EpisodeLog(seeds, **record.get("episode_log", {}))
        self._logged_rows, self._logged_rounds = record.get("logged", (0, 0))
        self._training_seconds = record.get("training_seconds", 0.0)
        self._started = started - before.get("seconds", 0)
        self._seconds = {x: before.get(x, 0.0) for x in ("compile_seconds", "checkpoint_seconds")}
        self._evaluation: list[dict[str, float]] = before.get("evaluation", [])  # of these weights
        self._provenance = [*before.get("provenance", []), provenance(trainer.steps)]
        self._episodes: list[Episode] = []  # that callbacks have not seen
        self.best = Best([None] * seeds, [None] * seeds)
        if checkpoint:
            weights = checkpoint.read("weights")["best"]
            self.best = Best(before["best_returns"], before["best_steps"], weights)
        self.status = "running"

    def train(self, interruptions: Sized) -> None:
        """Sets `status` when it stops."""
        trainer, run, end = self.trainer, self.run, self.trainer.loop.task.total_rows
        intervals = [run.logs_every, run.eval_every or run.total_steps]
        begun_at, self.status = trainer.rows, "failed"
        while True:
            due = trainer.rows == end or any(map(self._reached, intervals))
            if due and trainer.rows > self._logged_rows and self._report(interruptions):
                self.status = "stopped"
                return
            if interruptions or trainer.rows == end:
                self.status = "finished" if self._logged_rows == end else "interrupted"
                return
            if self.recorder.folder and trainer.rows > begun_at and self._checkpoint_is_due():
                self.save("running")
            stops = map(self._next_row, filter(None, [*intervals, run.checkpoint_every]))
            self._advance(min(end, *stops) - trainer.rows, interruptions)
            if len(trainer.failures()) == run.num_seeds:
                return

    def save(self, status: str) -> None:
        trainer, started = self.trainer, time.perf_counter()
        self.saved_summary = self._summary(status)
        record = {
            "summary": self.saved_summary,
            "episode_log": self._log.as_data(),
            "logged": [self._logged_rows, self._logged_rounds],
            "training_seconds": self._training_seconds,
        }
        last, size = trainer.weights(), snapshot.stored_bytes(trainer.state)
        weights = {"last": last, "best": self.best.all(last)}
        self.recorder.checkpoint(record, weights, trainer.parts(), size)
        self._seconds["checkpoint_seconds"] += time.perf_counter() - started

    def _summary(self, status: str) -> dict[str, Any]:
        trainer, seconds = self.trainer, dict(self._seconds)
        seconds["compile_seconds"] += trainer.compile_seconds
        seconds["compile_seconds"] += self.evaluator.compile_seconds if self.evaluator else 0
        return {
            "status": status,
            "seeds": list(self.run.seeds),
            "steps": trainer.steps,
            "updates": trainer.updates,
            "seconds": time.perf_counter() - self._started,
            **seconds,
            "steps_per_second": self._speed(),
            "eval_returns": [row["eval_return"] for row in self._evaluation],
            "evaluation": self._evaluation,
            "best_returns": list(self.best.scores),
            "best_steps": list(self.best.steps),
            "failures": [failure._asdict() for failure in trainer.failures()],
            "provenance": self._provenance,
        }

    def _advance(self, most: int, interruptions: Sized) -> None:
        trainer, resumed = self.trainer, time.perf_counter() - self._training_seconds
        ended, self._evaluation = trainer.advance(most), []
        self._log.add(ended)
        episodes = trainer.described(ended) if self._describes else []
        self._episodes += episodes if self._callbacks else []
        self._training_seconds = time.perf_counter() - resumed
        if self.run.log_info:
            self.recorder.add("episodes", [episode.row() for episode in episodes])
        if not interruptions:  # or else the same signal may have ended the envs' workers
            trainer.raise_error()
        self.display.progress(trainer.steps, self._speed(), self._log.recent_return())

    def _report(self, interruptions: Sized) -> bool:
        """Log a row, unless its evaluation is interrupted. Returns whether a callback said stop."""
        trainer, every = self.trainer, self.run.eval_every
        last = trainer.rows == trainer.loop.task.total_rows
        if (last or (every and self._reached(every))) and not self._evaluate(interruptions):
            return False
        rows = self._rows()
        scores = [row.get("eval_return") for row in rows] if every else self._log.scores()
        self.best.offer(trainer.steps, scores, trainer.weights)
        progress = Progress(trainer.steps, self._episodes, rows, scores, trainer.state)
        self._episodes = []
        try:
            for callback in self._callbacks:
                callback(progress)
            if progress.stopped and not self._evaluation and self._evaluate(interruptions):
                for row, evaluation in zip(rows, self._evaluation, strict=False):
                    row |= evaluation
        finally:
            self.recorder.add("metrics", rows)
        return progress.stopped and not last

    def _evaluate(self, interruptions: Sized) -> bool:
        trainer = self.trainer
        if self.evaluator is None:
            return True
        if not trainer.source.recipe.reusable:
            trainer.envs.close()
        evaluation = self.evaluator(trainer.weights(), interruptions, trainer.steps)
        self._evaluation = evaluation.per_seed() if evaluation else []
        return evaluation is not None

    def _rows(self) -> list[dict[str, Any]]:
        trainer = self.trainer
        sums, rounds = trainer.take_metrics(), trainer.rounds - self._logged_rounds
        self._logged_rows, self._logged_rounds = trainer.rows, trainer.rounds
        shared = {
            "updates": trainer.updates,
            "seconds": time.perf_counter() - self._started,
            "steps_per_second": self._speed(),
        }
        return [
            {"step": trainer.steps, "seed": self.run.seeds[index]}
            | shared
            | episodes
            | {name: mean(total[index], rounds) for name, total in sums.items()}
            | (self._evaluation[index] if self._evaluation else {})
            for index, episodes in enumerate(self._log.take())
        ]

    def _checkpoint_is_due(self) -> bool:
        if every := self.run.checkpoint_every:
            return self._reached(every)
        return self.recorder.time_for_checkpoint(snapshot.stored_bytes(self.trainer.state))

    def _reached(self, every: int) -> bool:
        """Whether the last row took the run to or past a multiple of `every` env steps."""
        return self.trainer.steps % every < self.run.num_envs

    def _next_row(self, every: int) -> int:
        step = (self.trainer.steps // every + 1) * every
        return -(-step // self.run.num_envs)

    def _speed(self) -> float:
        return self.trainer.steps / self._training_seconds if self.trainer.steps else 0.0
