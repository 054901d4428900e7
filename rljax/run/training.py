"""`rljax.train`: advance the compiled loop, and log, evaluate and save between its chunks."""

import time
import warnings
from collections.abc import Sized
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any

from rljax.agents import AgentOptions
from rljax.errors import TrainingError
from rljax.loop import Actor
from rljax.run.checkpoints import save_weights
from rljax.run.chunks import deferred_signals
from rljax.run.config import Config
from rljax.run.display import Display
from rljax.run.evaluation import Evaluator
from rljax.run.folder import RunFolder
from rljax.run.metrics import EpisodeLog, mean, refuse_taken_names
from rljax.run.result import Run
from rljax.run.trainer import Trainer


def train(
    agent: AgentOptions | str,
    env: Any,
    *,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train `agent` on `env`: an id, or a function that returns a Gymnasium env.

    `settings` have the names of the command line's flags, such as `total_steps`, `seed`,
    `num_seeds`, `num_envs` and `preset`. What is not set here or on `agent` comes from the preset.
    The run is saved in the folder `out`, if given. `progress=False` prints nothing.

    Raises `UsageError` for bad input, and `TrainingError` if every seed's numbers stop being
    finite. If only some do, it warns, and lists them in the summary.
    """
    started = time.perf_counter()
    config, source = Config.with_source(agent, {"env": env, **settings})
    run = config.run
    folder = None if out is None else RunFolder(Path(out).expanduser())
    display = Display(config, progress)
    with ExitStack() as stack:
        trainer, evaluator = Trainer(config, source), None
        stack.enter_context(closing(trainer.envs))
        refuse_taken_names(trainer.shapes.metrics)
        if run.eval_episodes:
            evaluator = Evaluator(
                config,
                source,
                Actor.of(config.agent, trainer.loop.task),
                run.eval_episodes,
                run.eval_max_steps,
            )
            stack.enter_context(closing(evaluator))
        if folder:
            folder.prepare()
        display.introduce(source)
        host = _Host(config, trainer, evaluator, folder, display, started)
        host.reusable = source.recipe.reusable
        result = host.train()
    if failures := trainer.failures():
        message = f"Training failed for {'; '.join(map(str, failures))}."
        if len(failures) == run.num_seeds:
            raise TrainingError(f"{message} Check the env's numbers, or lower learning_rate.")
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return result


class _Host:
    """What happens between the chunks of one run."""

    reusable = True

    def __init__(
        self,
        config: Config,
        trainer: Trainer,
        evaluator: Evaluator | None,
        folder: RunFolder | None,
        display: Display,
        started: float,
    ) -> None:
        self.config, self.trainer, self.evaluator = config, trainer, evaluator
        self.folder, self.display, self.started = folder, display, started
        self.episodes = EpisodeLog(config.run.num_seeds)
        self.described: list[dict[str, Any]] = []
        self.metrics: list[dict[str, Any]] = []
        self.evaluation: list[dict[str, float]] = []  # per seed, of the current weights
        self.logged_rows = self.logged_rounds = 0
        self.training_seconds = self.compile_seconds = 0.0

    def train(self) -> Run:
        trainer, folder, status = self.trainer, self.folder, "failed"
        with ExitStack() as stack:
            with self.display.progress_bar():
                self.compile_seconds = trainer.start()
                if folder:  # only now, so that a run that cannot start leaves the folder free
                    folder.claim(self.config)
                interruptions = stack.enter_context(deferred_signals())
                try:
                    status = self._train_until_stopped(interruptions)
                finally:
                    self._log()
                    params, summary = trainer.weights(), self._summary(status)
                    if folder:
                        save_weights(folder.checkpoints, trainer.steps, params, trainer.envs.spec)
                        folder.write_summary(summary)
            path = folder.path if folder else None
            self.display.conclude(summary, path)
        agent, run = self.config
        parts = {
            "agent": agent,
            "network": agent.network,
            "env": run.env,
            "observation_function": run.observation_function,
        }
        config, spec = self.config.as_dict(), trainer.envs.spec
        return Run(config, spec, params, self.metrics, self.described, summary, path, parts)

    def _train_until_stopped(self, interruptions: Sized) -> str:
        trainer, run = self.trainer, self.config.run
        end = trainer.loop.task.total_rows
        log_every = run.log_every or min(50_000, max(1, run.total_steps // 100))
        while trainer.rows < end:
            resumed = time.perf_counter() - self.training_seconds
            next_log = min(end, self._next_row(log_every))
            next_evaluation = min(end, self._next_row(run.eval_every or run.total_steps))
            ended = trainer.advance(min(next_log, next_evaluation) - trainer.rows)
            self.episodes.add(ended)
            if run.log_info:
                rows = [episode._asdict() for episode in trainer.described(ended)]
                self.described += rows
                if self.folder:
                    self.folder.append_rows(self.folder.episodes, rows)
            self.evaluation = []
            stuck = len(trainer.failures()) == run.num_seeds
            self.training_seconds = time.perf_counter() - resumed
            trainer.raise_error()
            self.display.progress(trainer.steps, self._speed(), self.episodes.recent_return())
            if stuck:
                return "failed"
            if self.evaluator and trainer.rows == next_evaluation:
                if not self.reusable:
                    trainer.envs.close()
                evaluation = self.evaluator(trainer.weights(), interruptions, trainer.steps)
                self.evaluation = evaluation.per_seed() if evaluation else []
            if interruptions:
                return "interrupted"
            if trainer.rows == next_log or self.evaluation:
                self._log()
        return "finished"

    def _next_row(self, every: int) -> int:
        """The first row at or past the next multiple of `every` env steps."""
        step = (self.trainer.steps // every + 1) * every
        return -(-step // self.config.run.num_envs)

    def _speed(self) -> float:
        return self.trainer.steps / self.training_seconds if self.trainer.steps else 0.0

    def _log(self) -> None:
        trainer = self.trainer
        if trainer.rows == self.logged_rows:
            return
        sums, rounds = trainer.take_metrics(), trainer.rounds - self.logged_rounds
        self.logged_rows, self.logged_rounds = trainer.rows, trainer.rounds
        shared = {
            "updates": trainer.updates,
            "seconds": time.perf_counter() - self.started,
            "steps_per_second": self._speed(),
        }
        rows = [
            {"step": trainer.steps, "seed": self.config.run.seeds[index]}
            | shared
            | episodes
            | {name: mean(total[index], rounds) for name, total in sums.items()}
            | (self.evaluation[index] if self.evaluation else {})
            for index, episodes in enumerate(self.episodes.take())
        ]
        self.metrics += rows
        if self.folder:
            self.folder.append_rows(self.folder.metrics, rows)

    def _summary(self, status: str) -> dict[str, Any]:
        trainer, evaluator = self.trainer, self.evaluator
        return {
            "status": status,
            "seeds": list(self.config.run.seeds),
            "steps": trainer.steps,
            "updates": trainer.updates,
            "seconds": time.perf_counter() - self.started,
            "compile_seconds": self.compile_seconds
            + (evaluator.compile_seconds if evaluator else 0),
            "steps_per_second": self._speed(),
            "eval_returns": [row["eval_return"] for row in self.evaluation],
            "evaluation": self.evaluation,
            "failures": [failure._asdict() for failure in trainer.failures()],
        }
