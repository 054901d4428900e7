"""Run folders, read as cells of seeds with the same settings. Nothing they name is imported."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rljax.errors import UsageError
from rljax.run.config import RunOptions
from rljax.run.files import Journal
from rljax.run.folder import RunFolder
from rljax.study.names import SEED_SUFFIX, shown
from rljax.study.pieces import noted_error
from rljax.study.trials import flattened

Folders = str | PathLike[str] | Iterable[str | PathLike[str]]


class Seed(NamedTuple):
    seed: int
    path: Path
    status: str  # finished, failed, unfinished or missing
    why: str
    score: float | None  # of a finished seed: its final evaluation, or its last training episodes
    curve: np.ndarray  # [rows, 3]: step, seconds and recent return


@dataclass
class Cell:
    """Seeds whose configs differ in nothing else."""

    config: dict[str, Any]
    seeds: dict[int, Seed] = field(default_factory=dict)
    repeats: list[Seed] = field(default_factory=list)  # of a seed that another folder has too
    method: str = ""  # the same on each env
    settings: dict[str, Any] = field(default_factory=dict)  # that tell it from its neighbours

    @property
    def env(self) -> str:
        return str(self.config.get("env"))

    @property
    def family(self) -> str:
        return str(self.config.get("name") or self.config.get("agent"))

    @property
    def finished(self) -> list[Seed]:
        return [seed for seed in self.seeds.values() if seed.score is not None]

    @property
    def scores(self) -> np.ndarray:
        return np.array([seed.score for seed in self.finished])


def results(folders: Folders) -> list[dict[str, Any]]:
    """A tidy table, with a row for each seed of each run in or under `folders`."""
    return tidy(read_cells(folders))


def tidy(cells: list[Cell]) -> list[dict[str, Any]]:
    names = list(dict.fromkeys(name for cell in cells for name in cell.settings))
    return [
        {"method": cell.method, "env": cell.env, "agent": cell.config.get("agent")}
        | {name: cell.config.get(name) for name in names}
        | {"seed": x.seed, "status": x.status, "return": x.score, "path": str(x.path)}
        for cell in cells
        for x in cell.seeds.values()
    ]


def read_cells(folders: Folders) -> list[Cell]:
    cells: dict[str, Cell] = {}
    for path in dict.fromkeys(_run_folders(folders)):
        config = flattened(RunFolder(path).read_config())
        numbers = {name: config.pop(name) for name in ("seed", "num_seeds") if name in config}
        if start := config.get("warm_start"):  # each seed may start from its own folder
            config["warm_start"] = SEED_SUFFIX.sub("", str(start))
        cell = cells.setdefault(json.dumps(config, sort_keys=True, default=str), Cell(config))
        try:
            seeds = list(_seeds(RunFolder(path), RunOptions(env="", **numbers).seeds))
        except (ValueError, LookupError, TypeError) as error:
            raise UsageError(f"Cannot read the run in {path}: {error!r}.") from None
        for seed in seeds:
            if (other := cell.seeds.setdefault(seed.seed, seed)) is not seed:
                pair = sorted((other, seed), key=lambda x: x.score is None)
                cell.seeds[seed.seed] = pair[0]
                cell.repeats.append(pair[1])
    _name(list(cells.values()))
    return sorted(cells.values(), key=_order)


def _run_folders(folders: Folders) -> Iterator[Path]:
    for folder in [folders] if isinstance(folders, str | PathLike) else folders:
        found = []
        for place, inner, files in os.walk(Path(folder).expanduser()):
            if "config.yaml" in files and RunFolder(place).looks_like_a_run():
                found.append(Path(place).resolve())
                inner.clear()
        if not found:
            raise UsageError(f"There is no run in {folder}.")
        yield from sorted(found)


def _seeds(folder: RunFolder, numbers: range) -> Iterator[Seed]:
    summary = json.loads(folder.summary.read_bytes()) if folder.summary.exists() else {}
    curves = defaultdict(list)
    for row in Journal(folder.metrics, sys.maxsize).read():
        if row.get("recent_return") is not None:
            curves[row["seed"]].append((row["step"], row["seconds"], row["recent_return"]))
    failures = {failure["seed"]: failure for failure in summary.get("failures", ())}
    evaluations = dict(zip(numbers, summary.get("eval_returns", ()), strict=False))
    for seed in numbers:
        curve, score, error = np.array(curves[seed]).reshape(-1, 3), None, noted_error(folder.path)
        if failure := failures.get(seed):
            status, why = (
                "failed",
                f"{failure['quantity']} was not finite at step {failure['step']:,}",
            )
        elif summary.get("status") in ("finished", "stopped"):
            score = evaluations.get(seed, float(curve[-1, 2]) if len(curve) else None)
            status, why = ("missing", "no episode ended") if score is None else ("finished", "")
        elif error or summary.get("status") == "failed":
            status, why = "failed", error or f"it stopped at step {summary['steps']:,}"
        elif summary or len(curve):
            status, why = "unfinished", f"saved at step {summary.get('steps', 0):,}"
        else:
            status, why = "missing", "not begun"
        yield Seed(seed, folder.path, status, why, score, curve)


def _name(cells: list[Cell]) -> None:
    """A method is a name or an agent, with the settings that vary under it on any one env."""
    families: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        families[cell.family][cell.env].append(cell)
    for family, envs in families.items():
        varying = dict.fromkeys(name for rivals in envs.values() for name in _telling(rivals))
        for cell in (cell for rivals in envs.values() for cell in rivals):
            cell.settings = {name: cell.config[name] for name in varying if name in cell.config}
            values = ", ".join(f"{name}={shown(value)}" for name, value in cell.settings.items())
            cell.method = f"{family} ({values})" if values else family
    seen: set[tuple[str, str]] = set()
    for cell in cells:  # values that are shown alike, such as "1" and 1
        while (cell.method, cell.env) in seen:
            cell.method += "'"
        seen.add((cell.method, cell.env))


def _telling(rivals: list[Cell]) -> list[str]:
    """The settings that tell cells apart. Those that only follow from another are spared."""

    def kinds(names: Iterable[str]) -> int:
        names = list(names)
        return len({repr([cell.config.get(name, ...) for name in names]) for cell in rivals})

    every = dict.fromkeys(name for cell in rivals for name in cell.config)
    varying = [name for name in every if kinds([name]) > 1]
    names: list[str] = [name for name in ("agent", "preset") if name in varying]
    # Each agent and preset brings its own values, so only what varies under one of them counts.
    groups = defaultdict(list)
    for cell in rivals if names else ():
        groups[repr([cell.config.get(name) for name in names])].append(cell)
    if names:
        return [*names, *(name for group in groups.values() for name in _telling(group))]
    names = [x for x in varying if x != "warm_start" and all(x in cell.config for cell in rivals)]
    for name in varying:
        if kinds([*names, name]) > kinds(names):
            names.append(name)
    return names


def _order(cell: Cell) -> tuple:
    values = [
        (0, x, "") if isinstance(x, int | float) else (1, 0, shown(x))
        for x in cell.settings.values()
    ]
    return cell.env, cell.family, values
