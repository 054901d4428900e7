"""From a sweep's settings to its trials, each checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import jax

from rljax.agents import AgentOptions
from rljax.config.names import folder_name, shown
from rljax.config.resolving import Config, flattened, merge
from rljax.errors import UsageError, did_you_mean
from rljax.secrets import without_secrets
from rljax.storage.folder import RunFolder
from rljax.storage.identity import PARTS, Identity
from rljax.sweeps.checks import Checker
from rljax.sweeps.points import MAX_TRIALS, Point, Sweep, interpolated, points, spelled

MOST_BYTES_TOGETHER = 8e9  # of the replay of a trial's seeds, beyond which each gets a folder


@dataclass(frozen=True)
class Trial:
    path: Path
    agent: AgentOptions | str
    given: dict[str, Any]
    stored: dict[str, Any]  # as in its config.yaml
    program: str  # the same for trials that can share one
    size: int  # about how many bytes it needs
    identity: Identity
    after: Path | None = None  # the trial that it starts from
    apart: bool = False  # whether it is one of a point's seeds
    stop_at: int | None = None  # the step at which a search first judges it


class Planner:
    """Of several settings of one option, later ones win: the file, `per_agent`, `per_env`, the
    sweep, and `overrides`.
    """

    def __init__(self, out: Path, device: Callable[[], str]) -> None:
        """`device` says what presets are to be sized for. It is asked only if that matters."""
        self._out, self._device, self._checker = out, device, Checker()
        self._taken: dict[str, set[str]] = {}  # the names in each folder

    def of(self, settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> Self:
        """Turn to the sweep with these settings."""
        base, self._overrides = dict(settings), _nested(overrides)
        section = _mapping("sweep", base.pop("sweep", None))
        self.sweep = Sweep(**spelled(section))
        self._special = {
            key: _mapping(key, base.pop(key, None)) for key in ("per_agent", "per_env")
        }
        self._base = _nested(base)
        self._used: set[str] = set()
        self._unused: dict[str, UsageError] = {}
        self._effective: set[str] = set()
        self._refuse_clashes()
        return self

    def trials(self) -> list[Trial]:
        """Those at all of the sweep's points."""
        trials: dict[str, Trial] = {}
        before: list[Trial] = []
        for point in points(self.sweep):
            before = [_kept(trial, trials) for trial in self.at(point, before=before)]
            if len(trials) > MAX_TRIALS:
                raise UsageError(
                    f"With its seeds apart, this sweep has over {MAX_TRIALS:,} trials."
                )
        self.refuse_unused()
        return list(trials.values())

    def at(
        self,
        point: Point,
        folder: str = "",
        changes: Mapping[str, Any] | None = None,
        before: Sequence[Trial] = (),
    ) -> list[Trial]:
        """The point's trial, or one for each of its seeds, in a `folder` of the sweep's.

        `changes` win over all else, and `before` are the trials of the increment before.
        """
        given = merge(self._base, _nested(point.grid))
        for key in "agent", "env":
            given |= {key: self._overrides[key]} if key in self._overrides else {}
            if key not in given:
                raise UsageError(f"The sweep names no {key}.")
            if (special := self._special[f"per_{key}"].get(shown(given[key]))) is not None:
                self._used.add(shown(given[key]))
                given = merge(given, _nested(_mapping(f"per_{key}", special)))
        given, line = merge(given, {**self._overrides, **(changes or {})}), self.sweep.interpolate
        grid = without_secrets(point.grid)
        taken = self._taken.setdefault(folder, set())
        name = folder_name(str(given.get("name") or "trial"), point.increment, grid, taken)
        try:
            if line and point.increment is not None:
                first = merge(given, _nested(interpolated(line, 0, partial(takes_integers, {}))))
                is_whole = partial(takes_integers, self._resolved(first)[1].as_dict())
                given = merge(given, _nested(interpolated(line, point.increment, is_whole)))
            chained = bool(line and line.curriculum and point.increment != line.steps()[0])
            with jax.default_device(jax.devices("cpu")[0]):  # so that a GPU stays free for trials
                return list(
                    self._by_seed(self._out / folder / name, given, before if chained else [])
                )
        except UsageError as error:
            raise UsageError(f"Trial {name}: {error}") from None

    def _by_seed(
        self, path: Path, given: dict[str, Any], before: Sequence[Trial]
    ) -> Iterator[Trial]:
        run = self._resolved(given)[1].run
        paths = [path.with_name(f"{path.name}-seed{seed}") for seed in run.seeds]
        if before and len(before) not in (1, len(paths)):
            raise UsageError(
                "A curriculum whose seeds have folders of their own cannot change them."
            )
        whole = self._trial(path, given, before[0] if before else None)
        too_large = whole.size > MOST_BYTES_TOGETHER and not path.exists()
        if len(paths) == 1 or not (
            self.sweep.split_seeds or paths[0].exists() or too_large or len(before) > 1
        ):
            yield whole
            return
        for index, (seed, own) in enumerate(zip(run.seeds, paths, strict=True)):
            start = before[index % len(before)] if before else None
            trial = self._trial(own, given | {"seed": seed, "num_seeds": 1}, start)
            yield replace(trial, apart=True)

    def _trial(self, path: Path, given: dict[str, Any], start: Trial | None) -> Trial:
        if start:
            given = given | {"warm_start": str(start.path)}
        given, config = self._resolved(given)
        agent, folder = given.pop("agent"), RunFolder(path)
        begun = folder.has_begun()
        if begun and (stored := folder.read_config()).get("config_format") == 1:
            given, config = _with_old_defaults(agent, given, stored)
        identity, factory = self._checker.identity(config), self._checker.factory(config)
        config = Config.for_env(agent, given, factory)
        if config.run.sized_for and given.get("sized_for") is None:
            given["sized_for"] = self._device()
            config = Config.for_env(agent, given, factory)
        program, size = self._checker.checked(config, start.program if start else None, begun)
        after = start.path if start else None
        return Trial(path, agent, given, config.as_dict(), program, size, identity, after)

    def _resolved(self, given: dict[str, Any]) -> tuple[dict[str, Any], Config]:
        """Without the options that have no effect in this trial. They must have one in another."""
        config, unused = Config.effective(
            given["agent"], {k: x for k, x in given.items() if k != "agent"}
        )
        given = {name: value for name, value in given.items() if name not in unused}
        self._unused |= unused
        self._effective |= set(given)
        return given, config

    def _refuse_clashes(self) -> None:
        line = self.sweep.interpolate
        search = self.sweep.search
        if search and (line or self.sweep.grid):
            raise UsageError("A search takes no grid or interpolate. List choices in its settings.")
        swept = {*spelled(self.sweep.grid), *spelled(line.settings if line else {})}
        swept |= search.settings.keys() if search else set()
        places = {
            f"{key} {name}": x for key, all in self._special.items() for name, x in all.items()
        }
        for place, values in (places | {"the command": self._overrides}).items():
            if both := swept & flattened(_nested(_mapping(place, values))).keys():
                raise UsageError(f"{min(both)} is swept, so {place} cannot also set it.")

    def refuse_unused(self) -> None:
        for name in self._unused.keys() - self._effective:
            raise self._unused[name]
        for key, sections in self._special.items():
            kind = key.removeprefix("per_")
            swept = self.sweep.grid.get(kind, [self._base.get(kind)])
            for name in sections.keys() - self._used if kind not in self._overrides else ():
                hint = did_you_mean(str(name), map(shown, swept))
                raise UsageError(f"{key} has {name}, which is in no trial.{hint}")


def _with_old_defaults(
    agent: AgentOptions | str, given: dict[str, Any], stored: dict[str, Any]
) -> tuple[dict[str, Any], Config]:
    """A trial that an earlier release began keeps what the defaults of that time gave it."""
    own = agent.given() if isinstance(agent, AgentOptions) else {}
    free = {"stop_at_return", *PARTS, *own}
    given = merge({name: x for name, x in stored.items() if name not in free}, given)
    config, unused = Config.effective(agent, given)
    return {name: x for name, x in given.items() if name not in unused}, config


def _kept(trial: Trial, trials: dict[str, Trial]) -> Trial:
    """A swept option that has no effect in a trial would only repeat an earlier one."""
    kept = trials.setdefault(repr((trial.stored, trial.identity.digests)), trial)
    if kept.given.get("env_options") != trial.given.get("env_options"):
        raise UsageError(
            f"{kept.path.name} and {trial.path.name} differ only in an env option that is named "
            "like a secret, whose value is never stored. Rename it, or sweep over ${VARIABLES}."
        )
    if kept.program != trial.program:
        raise UsageError(
            f"{kept.path.name} and {trial.path.name} differ only in objects of the same name, "
            "so their configs could not tell them apart. Define each with a name of its own."
        )
    return kept


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in spelled(dict(settings)).items():
        for key in name.split(".")[:0:-1]:
            value = {key: value}
        nested = merge(nested, {name.partition(".")[0]: value})
    return nested


def _mapping(name: str, section: Any) -> dict[Any, Any]:
    if not isinstance(section, Mapping | None):
        raise UsageError(f"{name} should hold lines of the form `option: value`.")
    return dict(section or {})


def takes_integers(stored: dict[str, Any], name: str, *ends: Any) -> bool:
    """By a config that has the option, or else by the `ends` of its range."""
    if name == "env_options.max_episode_steps":
        return True
    if name not in stored:
        return all(isinstance(x, int) for x in ends)
    value = stored[name]
    return isinstance(value[0] if isinstance(value, list) and value else value, int)
