"""One compiled program's training, from its checks to its last checkpoint."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple

from rljax.config.config_file import ARGUMENTS
from rljax.config.resolving import Config
from rljax.envs import EnvFactory
from rljax.errors import ResultWarning, TrainingError, UsageError
from rljax.learning.options.agent_options import NETWORKS
from rljax.loop import Actor
from rljax.policy.evaluation import Evaluator
from rljax.policy.exporter import Exporter
from rljax.policy.policy_file import preprocessor
from rljax.run.driver import Driver, RunSeeds
from rljax.run.logs.display import Display
from rljax.run.logs.metrics import refuse_taken_names
from rljax.run.logs.recorder import Recorder
from rljax.run.logs.trackers import require_wandb
from rljax.run.program import Failure, Program
from rljax.run.progress import Callback
from rljax.run.result import Run
from rljax.run.signals import deferred_signals
from rljax.run.warm_start import warm_weights
from rljax.storage.checkpoints import Checkpoint
from rljax.storage.folder import RunFolder
from rljax.storage.identity import Identity
from rljax.storage.status import divergences, unlearned
from rljax.trees import concatenated


class PlannedRun(NamedTuple):
    """A run. Those of one session differ only in their seeds and traced options."""

    config: Config
    stored: dict[str, Any]  # the config as its folder holds it
    folder: RunFolder | None
    identity: Identity
    only_scored: bool = False  # whether its end needs a summary, but no checkpoint

    @property
    def parts(self) -> dict[str, Any]:
        agent, run = self.config
        of_env = {"env": run.env, "observation_function": run.observation_function}
        of_agent = {name: x for name, x in agent if name in NETWORKS or name in ARGUMENTS}
        return {"agent": agent, **of_agent, **of_env, "env_options": run.env_options}


def launch(
    planned_runs: Sequence[PlannedRun],
    factory: EnvFactory,
    display: Display,
    started: float,
    callbacks: Sequence[Callback] = (),
    checkpoint: Checkpoint | None = None,
    creates: RunFolder | None = None,
) -> Run:
    """Returns the first run. Each folder is locked already, but one that it `creates`."""
    configs, run = [planned.config for planned in planned_runs], planned_runs[0].config.run
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise UsageError("callbacks should be a list of functions.")
    if run.wandb:
        require_wandb()
    with ExitStack() as stack:
        program = stack.enter_context(
            closing(Program(configs[0], factory, checkpoint, configs[1:]))
        )
        refuse_taken_names(program.shapes.metrics)
        actor, evaluator = Actor.of(configs[0].agent, program.loop.task), None
        if run.eval_episodes:
            gammas = [agent.final("gamma", program.loop.task) for agent in program.agents]
            sizes = run.eval_episodes, run.eval_max_steps
            evaluator = Evaluator(
                program.seeds, factory, actor, gammas, *sizes, greedy=run.eval_greedy
            )
            stack.enter_context(closing(evaluator))
        weights = None if checkpoint else _first_weights(configs, program)
        if creates:
            stack.enter_context(creates.created(planned_runs[0].stored))
        record = checkpoint.record if checkpoint else {}
        exporter = Exporter(factory.spec, (preprocessor(factory.preprocessing), actor))
        recorders = [
            stack.enter_context(
                closing(Recorder(x.folder, x.stored, exporter, record, x.only_scored))
            )
            for x in planned_runs
        ]
        runs = [RunSeeds(*both) for both in zip(program.runs, recorders, strict=True)]
        driver = Driver(program, evaluator, runs, display, callbacks, checkpoint, started)
        display.introduce(factory, program.steps)
        with display.progress_bar():
            try:
                program.start(weights, meanwhile=runs[0].recorder.import_writers)
                for own, planned in zip(runs, planned_runs, strict=True):
                    own.recorder.open(planned.identity)
            except BaseException:
                if creates:  # a run that cannot start leaves the folder free
                    creates.metrics.unlink(missing_ok=True)
                    creates.identity.unlink(missing_ok=True)
                    creates.config.unlink()
                raise
            interruptions = stack.enter_context(deferred_signals())
            # An env may block in closing too, so that happens while a second signal can end it.
            stack.callback(program.close)
            if evaluator:
                stack.callback(evaluator.close)
            try:
                try:
                    driver.train(interruptions)
                finally:
                    driver.save(driver.status)
            except TrainingError as error:
                error.run = _result(driver, planned_runs[0])
                raise
        result = _result(driver, planned_runs[0])
        with suppress(OSError):  # the terminal may have hung up
            display.conclude(result.summary, result.path)
    logged = {key for episode in result.episodes for key in episode["info"]}
    if result.episodes and (unseen := [key for key in run.log_info if key not in logged]):
        warnings.warn(f"No episode had {unseen[0]!r} in its info.", RuntimeWarning, stacklevel=3)
    if len(planned_runs) == 1:  # a sweep reports each of its trials
        report_failures(result)
    return result


def report_failures(run: Run) -> None:
    """Raise if every seed's numbers stopped being finite. Warn of fewer, and of the rest."""
    if failures := [Failure(**failure) for failure in run.summary["failures"]]:
        message = f"Training failed for {'; '.join(map(str, failures))}."
        if len(failures) == len(run.summary["seeds"]):
            error = TrainingError(f"{message} Check the env's numbers, or lower learning_rate.")
            error.run = run
            raise error
        warnings.warn(message, ResultWarning, stacklevel=4)
    for seed, doubt in divergences(run.summary):
        warnings.warn(f"Seed {seed} {doubt}.", ResultWarning, stacklevel=4)
    if behind := unlearned(run.summary):
        (seed, doubt), others = behind[0], ", ".join(str(seed) for seed, _ in behind[1:])
        also = f" Other seeds that did not beat it: {others}." if others else ""
        warnings.warn(f"Seed {seed} {doubt}.{also}", ResultWarning, stacklevel=4)


def _first_weights(configs: Sequence[Config], program: Program) -> Any:
    return concatenated(warm_weights(config.run, program.shapes.weights) for config in configs)


def _result(driver: Driver, planned: PlannedRun) -> Run:
    own, folder = driver.runs[0], planned.folder
    rows, weights = own.recorder.rows, own.of(driver.weights())
    return Run(
        planned.stored,
        driver.program.factory.spec,
        weights["last"],
        weights["best"],
        rows["metrics"],
        rows["episodes"],
        own.recorder.summary,
        folder.path if folder else None,
        planned.parts,
    )
