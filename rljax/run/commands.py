"""`rljax.train` and `rljax.resume`, and their forms for a sweep."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack, overload

from rljax.agents import AgentOptions
from rljax.config.resolving import Config, check_same_spaces, storable
from rljax.config.settings import Settings
from rljax.envs import EnvFactory
from rljax.errors import UsageError
from rljax.loop import Actor
from rljax.options import refuse_unknown
from rljax.policy.exporter import Exporter
from rljax.policy.policy_file import preprocessor, spec_from_data
from rljax.run.launch import PlannedRun, launch, report_failures
from rljax.run.logs.display import Display
from rljax.run.logs.recorder import Recorder
from rljax.run.progress import Callback
from rljax.run.result import Run, load
from rljax.storage.checkpoints import Checkpoint
from rljax.storage.folder import RunFolder
from rljax.storage.identity import PARTS, Identity, identified, parts_of, read_digests
from rljax.storage.status import DONE, status

CHANGEABLE = (
    "total_steps",
    "stop_at_return",
    "checkpoint_every",
    "log_every",
    "tensorboard",
    "wandb",
    "num_workers",
)


@overload
def train(
    agent: AgentOptions | str,
    env: Any,
    *,
    out: str | PathLike[str] | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **settings: Unpack[Settings],
) -> Run: ...


@overload  # with the options of a user's own agent or loss
def train(agent: AgentOptions | str, env: Any, **settings: Any) -> Run: ...


def train(
    agent: AgentOptions | str,
    env: Any,
    *,
    out: str | PathLike[str] | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train an agent on an env.

    Args:
        agent: Its name, such as "dqn", or its options, such as `DQN(gamma=0.9)`.
        env: An id, a function that makes an env, a vector env or a JAX env.
        out: The folder in which to save the run.
        callbacks: Functions that each get a `Progress` at each logging step.
        progress: False prints nothing.
        **settings: The options of the run and of the agent, named as the command line's flags are.
            What is set neither here nor on `agent` comes from the preset.

    Raises:
        UsageError: For bad input.
        EnvError: For a fault in the env.
        TrainingError: If every seed's numbers stop being finite. If only some do, it warns, and
            the summary lists them.
    """
    started, given = time.perf_counter(), {"env": env, **settings}
    config = Config.resolve(agent, given)
    if out is None and config.run.checkpoint_every:
        raise UsageError("checkpoint_every has no effect without a folder. Pass out.")
    with identified(parts_of(config)) as identity:
        factory = EnvFactory(config.run)
        config = Config.for_env(agent, given, factory)
        folder, display = None if out is None else RunFolder(out), Display(config, progress)
        planned_runs = [PlannedRun(config, config.as_dict(), folder, identity)]
        return launch(planned_runs, factory, display, started, callbacks, creates=folder)


def resume(
    path: str | PathLike[str],
    *,
    agent: AgentOptions | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    same_code: bool = False,
    **changes: Any,
) -> Run:
    """Go on with a run from its newest checkpoint, and return all of it.

    Args:
        path: The run's folder.
        agent: Only its class, and its parts that have no importable name, are used.
        callbacks: As in `train`.
        progress: False prints nothing.
        same_code: Vouches for code that is not what the run was made with, which is else refused.
        **changes: A higher `total_steps`, which extends the run; options that do not affect
            learning; and any of its own parts that has no importable name, such as `env`.
    """
    folder = RunFolder(path)
    stored, with_digests = folder.read_config(), read_digests(folder)  # such as its schedules
    refuse_unknown(changes, [*CHANGEABLE, *PARTS, *with_digests], "A resumed run")
    kind, given = stored.get("agent", ""), {k: x for k, x in stored.items() if k != "agent"}
    if agent is not None:
        kind, given = type(agent).model_construct(), given | agent.own_code()
    if start := given.get("warm_start"):
        given["warm_start"] = folder.find_moved(start)
    return resume_with(
        Request(kind, given | changes, stored, folder), callbacks, progress, same_code
    )


class Request(NamedTuple):
    """A run to begin or go on with, in a folder that has a config."""

    agent: AgentOptions | str
    given: dict[str, Any]
    stored: dict[str, Any]  # `given` in the form of that config
    folder: RunFolder
    planned: Identity | None = None  # of its code, as a sweep saw it
    only_scored: bool = False  # as in `PlannedRun`

    def identity(self, here: Identity) -> Identity:
        """Parts that were pickled for this process may hold what the planner's checks left."""
        return self.planned if self.planned and self.planned.is_current() else here


def resume_with(
    request: Request,
    callbacks: Sequence[Callback] = (),
    progress: bool = False,
    same_code: bool = False,
) -> Run:
    started, folder = time.perf_counter(), request.folder
    with folder.locked(), ExitStack() as stack:
        checkpoint = folder.checkpoints.newest()
        if not checkpoint and folder.summary.exists():
            raise UsageError(f"The checkpoints of {folder.path} are gone, so it cannot go on.")
        config = Config.resolve(request.agent, request.given)
        identity = request.identity(stack.enter_context(identified(parts_of(config))))
        _check_same_parts(folder, config.as_dict(), request.stored, identity, same_code)
        if checkpoint:
            check_unchanged(
                str(folder.config), _asked(request, config), checkpoint.record["config"]
            )
            if not same_code:
                identity.check(folder, config)
        factory = EnvFactory(config.run)
        config = Config.for_env(request.agent, request.given, factory)
        stored = _asked(request, config)
        planned = PlannedRun(config, stored, folder, identity, request.only_scored)
        display = Display(config, progress)
        if checkpoint:
            check_same_spaces(factory.spec, spec_from_data(checkpoint.record["spec"]))
            summary = checkpoint.record["summary"]
            if status(summary, stored) in DONE or len(summary["failures"]) == config.run.num_seeds:
                return _as_it_stands(planned, folder, factory, checkpoint, display)
        return launch([planned], factory, display, started, callbacks, checkpoint)


def _asked(request: Request, config: Config) -> dict[str, Any]:
    """The stored config, with the changes that the request makes."""
    changed = (name for name in CHANGEABLE if name in request.given)
    return request.stored | {name: getattr(config.run, name) for name in changed}


def _as_it_stands(
    planned: PlannedRun,
    folder: RunFolder,
    factory: EnvFactory,
    checkpoint: Checkpoint,
    display: Display,
) -> Run:
    """A run that has nothing left to do may have been killed before it wrote its last files."""
    config, record = planned.config, checkpoint.record
    actor = Actor.of(config.agent, config.task(factory.spec))
    exporter = Exporter(factory.spec, (preprocessor(factory.preprocessing), actor))
    summary = record["summary"] | {"status": status(record["summary"], planned.stored)}
    Recorder(folder, planned.stored, exporter, record).copies(
        summary, checkpoint.read("weights")["last"]
    )
    planned.identity.note(folder)
    if status(summary, folder.read_config()) != summary["status"]:  # its target was lowered, say
        folder.write_config(planned.stored)
    run = replace(load(folder.path), parts=planned.parts)
    report_failures(run)
    at_target = summary["status"] == "stopped" and not summary["stopped_by_callback"]
    limit = "stop_at_return" if at_target else "total_steps"
    display.say(f"{folder.path} has {summary['status']}. To extend it, raise {limit}.")
    return run


def train_together(requests: Sequence[Request], callbacks: Sequence[Callback] = ()) -> None:
    """Begin runs that differ only in seeds and traced options, in one program."""
    started, first = time.perf_counter(), Config.resolve(requests[0].agent, requests[0].given)
    with identified(parts_of(first)) as identity, ExitStack() as stack:
        factory = EnvFactory(first.run)
        configs = [Config.for_env(x.agent, x.given, factory) for x in requests]
        planned_runs = [
            PlannedRun(config, x.stored, x.folder, x.identity(identity), x.only_scored)
            for config, x in zip(configs, requests, strict=True)
        ]
        for request in requests:
            stack.enter_context(request.folder.locked())
            if request.folder.has_begun():
                raise UsageError(f"Another process has begun {request.folder.path}.")
        launch(planned_runs, factory, Display(configs[0], False), started, callbacks)


def check_unchanged(origin: str, now: dict[str, Any], then: dict[str, Any]) -> None:
    """Refuse a config with which a run that has begun could not go on."""
    now, then = _comparable(now), _comparable(then)
    for name in now | then:
        if name not in CHANGEABLE and now.get(name) != then.get(name):
            raise _changed(origin, name, now, then)
    if now["total_steps"] < then["total_steps"]:
        raise UsageError(f"total_steps can only be raised, from {then['total_steps']:,}.")


def _comparable(config: dict[str, Any]) -> dict[str, Any]:
    """The run that it started from may have moved since."""
    start = config.get("warm_start")
    return storable(config) | {"warm_start": start and Path(start).name}


def _check_same_parts(
    folder: RunFolder, now: dict[str, Any], then: dict[str, Any], code: Identity, same_code: bool
) -> None:
    """A part that is passed again must be the run's own. Without digests, its name must tell."""
    digests = read_digests(folder)
    noted = digests if folder.has_begun() else {}
    for role in *PARTS, *digests:
        names = {str(x.get(role)).rpartition(":")[2].strip("<>") for x in (now, then)}
        vouched = same_code and ":" in str(then.get(role))
        if len(names) > 1 and not (role in code.digests and (role in noted or vouched)):
            raise _changed("This call", role, now, then)


def _changed(origin: str, name: str, now: dict[str, Any], then: dict[str, Any]) -> UsageError:
    return UsageError(
        f"{origin} has {name} {now.get(name)!r}, but the run was made with "
        f"{then.get(name)!r}. Change it back, or use a new folder, perhaps with warm_start."
    )
