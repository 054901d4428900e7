"""Run folders, read as cells. Nothing that they name is imported."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rljax.errors import UsageError
from rljax.run.files import Journal, user_path
from rljax.run.folder import RunFolder
from rljax.run.run_options import RunOptions
from rljax.study.cells import Cell, Seed
from rljax.study.methods import name_methods, order
from rljax.study.names import SEED_SUFFIX
from rljax.study.pieces import noted_error
from rljax.study.trials import flattened

Folders = str | PathLike[str] | Iterable[str | PathLike[str]]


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
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"Cannot read the run in {path}: {error!r}.") from None
        for seed in seeds:
            if (other := cell.seeds.setdefault(seed.seed, seed)) is not seed:
                pair = sorted((other, seed), key=lambda x: x.score is None)
                cell.seeds[seed.seed] = pair[0]
                cell.repeats.append(pair[1])
    name_methods(list(cells.values()))
    return sorted(cells.values(), key=order)


def _run_folders(folders: Folders) -> Iterator[Path]:
    for folder in [folders] if isinstance(folders, str | PathLike) else folders:
        found = []
        for place, inner, files in os.walk(user_path(folder)):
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
