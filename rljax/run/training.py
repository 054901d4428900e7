"""`rljax.train` and `rljax.resume`, and their forms for a sweep."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from typing import Any

from rljax.agents import AgentOptions
from rljax.errors import UsageError
from rljax.loop import Actor
from rljax.options import refuse_unknown
from rljax.run.config import Config, check_same_spaces
from rljax.run.display import Display
from rljax.run.exporter import Exporter
from rljax.run.folder import RunFolder
from rljax.run.policy_file import spec_from_data
from rljax.run.progress import Callback
from rljax.run.recorder import Recorder
from rljax.run.result import Run, load
from rljax.run.session import Member, run_session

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
    members = [Member(config, config.as_dict(), folder)]
    return run_session(members, source, display, started, callbacks, creates=folder)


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
    folder = RunFolder(path)
    refuse_unknown(changes, [*CHANGEABLE, *_PARTS], "A resumed run")
    stored = folder.read_config()
    kind, given = stored.get("agent", ""), {k: x for k, x in stored.items() if k != "agent"}
    if agent is not None:
        kind, given = type(agent).model_construct(), given | agent.replacements()
    return resume_with(kind, given | changes, stored, folder, callbacks, progress)


def resume_with(
    agent: AgentOptions | str,
    given: dict[str, Any],
    stored: dict[str, Any],
    folder: RunFolder,
    callbacks: Sequence[Callback] = (),
    progress: bool = False,
) -> Run:
    """Begin or go on in a folder that has a config. `stored` is `given` in that config's form."""
    started = time.perf_counter()
    with folder.locked():
        checkpoint = folder.checkpoints.newest()
        if not checkpoint and folder.summary.exists():
            raise UsageError(f"The checkpoints of {folder.path} are gone, so it cannot go on.")
        config, source = Config.with_source(agent, given)
        stored = stored | {name: getattr(config.run, name) for name in CHANGEABLE}
        member, display = Member(config, stored, folder), Display(config, progress)
        if checkpoint:
            record, summary = checkpoint.record, checkpoint.record["summary"]
            check_unchanged(str(folder.config), stored, record["config"])
            check_same_spaces(source.spec, spec_from_data(record["spec"]))
            if summary["status"] == "finished" and summary["steps"] >= config.run.total_steps:
                exporter = Exporter(source, Actor.of(config.agent, config.task(source.spec)))
                weights = checkpoint.read("weights")["last"]
                # It may have been killed between its last checkpoint and these.
                Recorder(folder, stored, exporter, record).copies(summary, weights)
                display.say(f"{folder.path} has finished. To extend it, raise total_steps.")
                return replace(load(folder.path), parts=member.parts)
        return run_session([member], source, display, started, callbacks, checkpoint)


def train_together(
    runs: Sequence[tuple[AgentOptions | str, dict[str, Any], dict[str, Any], RunFolder]],
) -> None:
    """Begin runs that differ only in seeds and traced options, in one program.

    Each is given as for `resume_with`.
    """
    started, (config, source) = time.perf_counter(), Config.with_source(*runs[0][:2])
    members = [Member(Config.resolve(*run[:2]), *run[2:]) for run in runs]
    with ExitStack() as stack:
        for *_, folder in runs:
            stack.enter_context(folder.locked())
            if folder.has_begun():
                raise UsageError(f"Another process has begun {folder.path}.")
        run_session(members, source, Display(config, False), started)


def check_unchanged(origin: str, now: dict[str, Any], then: dict[str, Any]) -> None:
    """Refuse a config with which a run that has begun could not go on."""
    for name in now | then:
        if name not in CHANGEABLE and now.get(name) != then.get(name):
            raise UsageError(
                f"{origin} has {name} {now.get(name)!r}, but the run was made with "
                f"{then.get(name)!r}. Change it back, or use a new folder, perhaps with warm_start."
            )
    if now["total_steps"] < then["total_steps"]:
        raise UsageError(f"total_steps can only be raised, from {then['total_steps']:,}.")
