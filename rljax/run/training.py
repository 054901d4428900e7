"""`rljax.train` and `rljax.resume`."""

import time
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from os import PathLike
from typing import Any

from rljax.agents import AgentOptions
from rljax.envs import Source
from rljax.errors import TrainingError, UsageError
from rljax.loop import Actor
from rljax.options import refuse_unknown
from rljax.run.checkpoints import Checkpoint
from rljax.run.chunks import deferred_signals
from rljax.run.config import Config, check_same_spaces
from rljax.run.display import Display
from rljax.run.evaluation import Evaluator
from rljax.run.folder import RunFolder
from rljax.run.host import Host
from rljax.run.metrics import refuse_taken_names
from rljax.run.policy_file import spec_from_data
from rljax.run.progress import Callback
from rljax.run.recorder import Recorder
from rljax.run.result import Run, load
from rljax.run.trackers import require_wandb
from rljax.run.trainer import Trainer
from rljax.run.warm_start import warm_weights

CHANGEABLE = (
    "total_steps",
    "stop_at_return",
    "checkpoint_every",
    "log_every",
    "tensorboard",
    "wandb",
    "num_workers",
)
_PARTS = "env", "network", "loss", "optimizer", "observation_function"


def train(
    agent: AgentOptions | str,
    env: Any,
    *,
    out: str | PathLike[str] | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train `agent` on `env`: an id, a function that makes an env, a vector env or a JAX env.

    `settings` have the names of the command line's flags, such as `total_steps`, `seed`,
    `num_seeds`, `num_envs` and `preset`. What is not set here or on `agent` comes from the preset.
    The run is saved in the folder `out`, if given. Each of `callbacks` gets a `Progress` at each
    logging step. `progress=False` prints nothing.

    Raises `UsageError` for bad input, `EnvError` for a fault in the env, and `TrainingError` if
    every seed's numbers stop being finite. If only some do, it warns, and the summary lists them.
    """
    started = time.perf_counter()
    config, source = Config.with_source(agent, {"env": env, **settings})
    if out is None and config.run.checkpoint_every:
        raise UsageError("checkpoint_every has no effect without a folder. Pass out.")
    folder, display = None if out is None else RunFolder(out), Display(config, progress)
    return _run(config, config.as_dict(), source, folder, callbacks, display, started)


def resume(
    path: str | PathLike[str],
    *,
    agent: AgentOptions | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **changes: Any,
) -> Run:
    """Go on with the run in the folder `path` from its newest checkpoint, and return all of it.

    A higher `total_steps` extends it. The other `changes` allowed are those that do not affect
    learning, and any `env`, `network`, `loss`, `optimizer` or `observation_function` that has no
    importable name. Of `agent`, only the class and such parts are used.
    """
    started, folder = time.perf_counter(), RunFolder(path)
    refuse_unknown(changes, [*CHANGEABLE, *_PARTS], "A resumed run")
    folder.read_config()
    with folder.locked():
        checkpoint, stored = folder.checkpoints.newest(), folder.read_config()
        if checkpoint:
            _check_unchanged(folder, stored, checkpoint.record["config"])
        elif folder.summary.exists():
            raise UsageError(f"The checkpoints of {folder.path} are gone, so it cannot go on.")
        kind, given = stored.get("agent", ""), {k: x for k, x in stored.items() if k != "agent"}
        if agent is not None:
            kind, given = type(agent).model_construct(), given | agent.replacements()
        config, source = Config.with_source(kind, given | changes)
        stored |= {name: getattr(config.run, name) for name in CHANGEABLE}
        if checkpoint:
            check_same_spaces(source.spec, spec_from_data(checkpoint.record["spec"]))
            if config.run.total_steps < (planned := checkpoint.record["config"]["total_steps"]):
                raise UsageError(f"total_steps can only be raised, from {planned:,}.")
        display, summary = Display(config, progress), checkpoint and checkpoint.record["summary"]
        if checkpoint and summary and _is_complete(summary, config.run.total_steps):
            actor = Actor.of(config.agent, config.task(source.spec))
            recorder = Recorder(folder, stored, source, actor, checkpoint.record)
            recorder.copies(
                summary, checkpoint.read("weights")["last"]
            )  # in case it was killed there
            display.say(f"{folder.path} has finished. To extend it, raise total_steps.")
            return replace(load(path), parts=_parts(config))
        return _run(config, stored, source, folder, callbacks, display, started, checkpoint, True)


def _is_complete(summary: dict[str, Any], total_steps: int) -> bool:
    return summary["status"] == "finished" and summary["steps"] >= total_steps


def _check_unchanged(folder: RunFolder, now: dict[str, Any], then: dict[str, Any]) -> None:
    for name in now | then:
        if name not in CHANGEABLE and now.get(name) != then.get(name):
            raise UsageError(
                f"{folder.config} has {name} {now.get(name)!r}, but the run was made with "
                f"{then.get(name)!r}. Change it back, or begin a new run with warm_start."
            )


def _run(
    config: Config,
    stored: dict[str, Any],
    source: Source,
    folder: RunFolder | None,
    callbacks: Sequence[Callback],
    display: Display,
    started: float,
    checkpoint: Checkpoint | None = None,
    resuming: bool = False,
) -> Run:
    """`stored` is the config as the folder holds it."""
    agent, run = config
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise UsageError("callbacks should be a list of functions.")
    if run.wandb:
        require_wandb()
    with ExitStack() as stack:
        trainer = stack.enter_context(closing(Trainer(config, source, checkpoint)))
        refuse_taken_names(trainer.shapes.metrics)
        actor, evaluator = Actor.of(agent, trainer.loop.task), None
        if run.eval_episodes:
            evaluator = Evaluator(
                run, source, actor, agent.gamma, run.eval_episodes, run.eval_max_steps
            )
            stack.enter_context(closing(evaluator))
        weights = None if checkpoint else warm_weights(run, trainer.shapes.weights)
        if folder and not resuming:
            stack.enter_context(folder.created(stored))
        record = checkpoint.record if checkpoint else {}
        recorder = stack.enter_context(closing(Recorder(folder, stored, source, actor, record)))
        host = Host(trainer, evaluator, recorder, display, callbacks, checkpoint, started)
        display.introduce(source, trainer.steps)
        with display.progress_bar():
            try:
                trainer.start(weights)
                recorder.open()
            except BaseException:
                if folder and not resuming:  # a run that cannot start leaves the folder free
                    folder.config.unlink()
                raise
            interruptions = stack.enter_context(deferred_signals())
            try:
                try:
                    host.train(interruptions)
                finally:
                    host.save(host.status)
            except TrainingError as error:
                error.run = _result(host, config, stored)
                raise
        result = _result(host, config, stored)
        display.conclude(result.summary, result.path)
    if failures := trainer.failures():
        message = f"Training failed for {'; '.join(map(str, failures))}."
        if len(failures) == run.num_seeds:
            failure = TrainingError(f"{message} Check the env's numbers, or lower learning_rate.")
            failure.run = result
            raise failure
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return result


def _result(host: Host, config: Config, stored: dict[str, Any]) -> Run:
    rows, folder, last = host.recorder.rows, host.recorder.folder, host.trainer.weights()
    return Run(
        stored,
        host.trainer.source.spec,
        last,
        host.best.all(last),
        rows["metrics"],
        rows["episodes"],
        host.saved_summary,
        folder and folder.path,
        _parts(config),
    )


def _parts(config: Config) -> dict[str, Any]:
    agent, run = config
    of_env = {"env": run.env, "observation_function": run.observation_function}
    return {"agent": agent, "network": agent.network, **of_env}
