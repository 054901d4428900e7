"""What happens between the chunks of a run: logging, evaluation, callbacks and checkpoints."""

from collections.abc import Sequence, Sized
from typing import Any, NamedTuple

from rljax.policy.evaluation import Evaluation, Evaluator
from rljax.run.best import Best
from rljax.run.divergence import Divergence
from rljax.run.logs.clock import Clock
from rljax.run.logs.display import Display
from rljax.run.logs.metrics import Episode, EpisodeLog, mean
from rljax.run.logs.recorder import Recorder
from rljax.run.program import Program
from rljax.run.progress import Callback, Progress
from rljax.run.verdict import beats_random, signs
from rljax.storage import snapshot
from rljax.storage.checkpoints import Checkpoint
from rljax.storage.provenance import provenance
from rljax.storage.status import at_target, status
from rljax.trees import part_of


class RunSeeds(NamedTuple):
    """One run's part of a program."""

    seeds: slice
    recorder: Recorder

    def of(self, tree: Any) -> Any:
        return part_of(tree, self.seeds)


class Driver:
    """Only checkpoints depend on the clock, so a resumed run logs what an unbroken one would."""

    def __init__(
        self,
        program: Program,
        evaluator: Evaluator | None,
        runs: Sequence[RunSeeds],
        display: Display,
        callbacks: Sequence[Callback],
        checkpoint: Checkpoint | None,
        started: float,
    ) -> None:
        self.program, self.evaluator, self.runs = program, evaluator, runs
        self.run, self.display, self._callbacks = program.run, display, list(callbacks)
        self._describes = bool(callbacks or self.run.log_info)
        seeds, record = len(program.seeds), checkpoint.record if checkpoint else {}
        before = record.get("summary", {})
        self._log = EpisodeLog(seeds, **record.get("episode_log", {}))
        self._logged_rows, self._logged_rounds = record.get("logged", (0, 0))
        self._clock = Clock(started, record)
        self._evaluation: list[dict[str, float]] = before.get("evaluation", [])  # of these weights
        self._played: Evaluation | None = None  # the episodes of the latest evaluation
        self._random_play: list[dict[str, Any]] = before.get("random_play", [])
        self._provenance = [*before.get("provenance", []), provenance(program.steps)]
        self._episodes: list[Episode] = []  # that callbacks have not seen
        self.best = Best([None] * seeds, [None] * seeds)
        if checkpoint:
            weights = checkpoint.read("weights")["best"]
            self.best = Best(before["best_returns"], before["best_steps"], weights)
        self._scores: list[float | None] = before.get("scores", [None] * seeds)  # at the last row
        self._divergence = Divergence(program.agents, program.loop.task, record)
        self.status, self._stopped_by_callback = "running", False

    def train(self, interruptions: Sized) -> None:
        """Sets `status` when it stops."""
        program, run, end = self.program, self.run, self.program.loop.task.total_rows
        intervals = [run.logs_every, run.eval_every or run.total_steps]
        begun_at, self.status = program.rows, "failed"
        while True:
            due = program.rows == end or any(map(self._reached, intervals))
            if due and program.rows > self._logged_rows and self._report(interruptions):
                self.status = "stopped"
                return
            if interruptions or program.rows == end:
                self.status = "finished" if self._logged_rows == end else "interrupted"
                return
            if program.rows > begun_at and self._checkpoint_is_due():
                self.save("running")
            stops = map(self._next_row, filter(None, [*intervals, run.checkpoint_every]))
            self._advance(min(end, *stops) - program.rows, interruptions)
            if len(program.failures()) == len(program.seeds):
                return

    def weights(self) -> dict[str, Any]:
        last = self.program.weights()
        return {"last": last, "best": self.best.all(last)}

    def save(self, ending: str) -> None:
        with self._clock.timing("checkpoint"):
            self._save(ending)

    def _save(self, ending: str) -> None:
        program, weights = self.program, self.weights()
        size = snapshot.stored_bytes(program.state) // len(self.runs)
        for own in self.runs:
            record = {
                "summary": self._summary(ending, own.seeds),
                "episode_log": self._log.as_data(own.seeds),
                "logged": [self._logged_rows, self._logged_rounds],
                "training_seconds": self._clock.training,
                "inherited_values": self._divergence.inherited[own.seeds],
            }
            own.recorder.checkpoint(record, own.of(weights), program.parts(own.seeds), size)

    def _summary(self, ending: str, seeds: slice) -> dict[str, Any]:
        program, evaluation = self.program, self._evaluation[seeds]
        failures, emulator = program.failures(seeds), program.envs.simulators.seconds()
        for_evaluation = self.evaluator.compile_seconds if self.evaluator else 0
        summary = {
            "status": "failed" if len(failures) == len(program.seeds[seeds]) else ending,
            "seeds": program.seeds[seeds],
            "steps": program.steps,
            "total_steps": self.run.total_steps,
            "updates": program.updates,
            **self._clock.summary(program.compile_seconds, for_evaluation, emulator),
            "steps_per_second": self._speed(),
            "eval_returns": [row["eval_return"] for row in evaluation],
            "evaluation": evaluation,
            "scores": self._scores[seeds],
            "stopped_by_callback": self._stopped_by_callback,
            "best_returns": self.best.scores[seeds],
            "best_steps": self.best.steps[seeds],
            "failures": [failure._asdict() for failure in failures],
            "diverged": self._divergence.of(seeds),
            "random_play": self._random_play[seeds],
            "provenance": self._provenance,
        }
        if "gamma" in (agent := program.agents[0]).schedules():
            summary["final_gamma"] = agent.final("gamma", program.loop.task)
        return summary | {"status": status(summary, dict(self.run))}

    def _advance(self, most: int, interruptions: Sized) -> None:
        program = self.program
        with self._clock.timing("training"):
            ended, self._evaluation, self._random_play = program.advance(most), [], []
            self._log.add(ended)
        for seeds, recorder in self.runs if self._describes else ():
            episodes = program.described(ended, seeds)
            self._episodes += episodes if self._callbacks else []
            if self.run.log_info:
                recorder.add("episodes", [episode.row() for episode in episodes])
        if not interruptions:  # or else the same signal may have ended the workers and the terminal
            program.raise_error()
            self.display.progress(program.steps, self._speed(), self._log.recent_return())

    def _report(self, interruptions: Sized) -> bool:
        """Log a row, unless its evaluation is interrupted. Returns whether the run stops early."""
        program, every = self.program, self.run.eval_every
        last = program.rows == program.loop.task.total_rows
        due = last or (every and self._reached(every))
        if due and not self._evaluate(interruptions):
            return False
        rows = self._rows()
        scores = [row.get("eval_return") for row in rows] if every else self._log.scores()
        self.best.offer(program.steps, scores, program.weights)
        self._divergence.judge(rows, program.reward_ranges(), program.reward_units())
        progress = Progress(program.steps, self._episodes, rows, list(scores), program.state)
        self._episodes, self._scores = [], scores
        try:
            for callback in self._callbacks:
                callback(progress)
            stops = progress.stopped or at_target(scores, self.run.stop_at_return)
            if stops and not self._evaluation:
                stops = self._evaluate(interruptions)  # without which it has not ended
                for row, evaluation in zip(rows, self._evaluation, strict=False):
                    row |= evaluation
        finally:
            for seeds, recorder in self.runs:
                recorder.add("metrics", rows[seeds])
        if last:
            self._compare_with_random(interruptions)
        self._stopped_by_callback = stops and progress.stopped and not last
        return stops and not last

    def _evaluate(self, interruptions: Sized) -> bool:
        program = self.program
        if self.evaluator is None:
            return True
        if not program.factory.backend.reusable:
            program.envs.close()
        with self._clock.timing("evaluation"):
            evaluation = self.evaluator(program.weights(), interruptions, program.steps)
        self._evaluation, self._played = evaluation.per_seed() if evaluation else [], evaluation
        return evaluation is not None

    def _compare_with_random(self, interruptions: Sized) -> None:
        program, played = self.program, self._played
        if not (self.run.diagnostics and self.evaluator and played):
            return
        with self._clock.timing("evaluation"):
            at_random = self.evaluator.at_random(interruptions, program.steps)
        if at_random is None:
            return
        rewards = program.reward_ranges().tolist()
        for seeds, recorder in self.runs:
            for index in range(seeds.start, seeds.stop):
                seed, returns = program.seeds[index], at_random.returns[index]
                entry = {"seed": seed, "return": float(returns.mean()), "signs": []}
                if not beats_random(played.returns[index], returns):
                    rows = [row for row in recorder.rows["metrics"] if row["seed"] == seed]
                    entry["signs"] = signs(program.agents[index], rows, rewards[index])
                self._random_play.append(entry)

    def _rows(self) -> list[dict[str, Any]]:
        program = self.program
        sums, rounds = program.take_metrics(), program.rounds - self._logged_rounds
        self._logged_rows, self._logged_rounds = program.rows, program.rounds
        diagnostics = program.take_diagnostics()
        shared = {
            "updates": program.updates,
            "seconds": self._clock.seconds,
            "steps_per_second": self._speed(),
        }
        return [
            {"step": program.steps, "seed": program.seeds[index]}
            | shared
            | episodes
            | diagnostics[index]
            | {name: mean(total[index], rounds) for name, total in sums.items()}
            | (self._evaluation[index] if self._evaluation else {})
            for index, episodes in enumerate(self._log.take())
        ]

    def _checkpoint_is_due(self) -> bool:
        if self.runs[0].recorder.folder is None:
            return False
        if every := self.run.checkpoint_every:
            return self._reached(every)
        count = len(self.runs)
        size = snapshot.stored_bytes(self.program.state) // count
        return self.runs[-1].recorder.time_for_checkpoint(size, count)

    def _reached(self, every: int) -> bool:
        """Whether the last row took the run to or past a multiple of `every` env steps."""
        return self.program.steps % every < self.run.num_envs

    def _next_row(self, every: int) -> int:
        step = (self.program.steps // every + 1) * every
        return -(-step // self.run.num_envs)

    def _speed(self) -> float:
        return self.program.steps / self._clock.training if self.program.steps else 0.0
