"""Run folders, read as groups. Nothing that they name is imported."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rljax.config.names import SEED_SUFFIX
from rljax.config.resolving import flattened, storable
from rljax.config.run_options import RunOptions
from rljax.errors import UsageError
from rljax.files import user_path
from rljax.reports.methods import name_methods, order, varying_settings
from rljax.reports.seed_groups import Seed, SeedGroup
from rljax.reports.variants import name_variants, with_code
from rljax.storage.folder import RunFolder
from rljax.storage.identity import read_digests
from rljax.storage.journal import read_rows
from rljax.storage.status import DONE, doubts, status
from rljax.storage.trial_errors import noted_error

Folders = str | PathLike[str] | Iterable[str | PathLike[str]]

USUAL_CURVES = "recent_return", "eval_return", "success_rate", "eval_success_rate"


def results(folders: Folders, *, same_code: bool = False) -> list[dict[str, Any]]:
    """A tidy table, with a row for each seed of each run in or under `folders`.

    Args:
        folders: A folder or several, each a run or with runs somewhere under it.
        same_code: Take parts of one name for the same, even if they were edited between the runs.
    """
    return tidy(read_groups(folders, same_code))


def tidy(groups: list[SeedGroup]) -> list[dict[str, Any]]:
    names = varying_settings(groups)
    has_success = any(group.success_rates.size for group in groups)
    return [
        {"method": group.method, "env": group.env, "agent": group.config.get("agent")}
        | {name: group.config.get(name) for name in names}
        | {"seed": x.seed, "status": x.status, "return": x.score}
        | ({"success_rate": x.success_rate} if has_success else {})
        | {"path": str(x.path)}
        for group in groups
        for x in group.seeds.values()
    ]


def read_groups(
    folders: Folders, same_code: bool = False, metrics: Sequence[str] = ()
) -> list[SeedGroup]:
    """Each seed has the curves of the `USUAL_CURVES` and of `metrics`."""
    groups: dict[str, SeedGroup] = {}
    runs = list(map(RunFolder, dict.fromkeys(_run_folders(folders))))
    configs = [flattened(storable(run.read_config())) for run in runs]
    noted = [{} if same_code else read_digests(run) for run in runs]
    for run, config in zip(runs, with_code(configs, noted), strict=True):
        numbers = {name: config.pop(name) for name in ("seed", "num_seeds") if name in config}
        if start := config.get("warm_start"):  # each seed may start from its own folder
            config["warm_start"] = SEED_SUFFIX.sub("", run.find_moved(str(start)))
        group = groups.setdefault(
            json.dumps(config, sort_keys=True, default=str), SeedGroup(config)
        )
        try:
            seeds = list(_seeds(run, config, RunOptions(env="", **numbers).seeds, metrics))
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"Cannot read the run in {run.path}: {error!r}.") from None
        for seed in seeds:
            if (other := group.seeds.setdefault(seed.seed, seed)) is not seed:
                pair = sorted((other, seed), key=lambda x: x.score is None)
                group.seeds[seed.seed] = pair[0]
                group.repeats.append(pair[1])
    name_variants(list(groups.values()))
    name_methods(list(groups.values()))
    return sorted(groups.values(), key=order)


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


def _seeds(
    folder: RunFolder, config: dict[str, Any], numbers: range, metrics: Sequence[str]
) -> Iterator[Seed]:
    summary, error = folder.read_summary(), noted_error(folder.path)
    names, logged, points = {*USUAL_CURVES, *metrics}, set[str](), defaultdict(list)
    for row in read_rows(folder.metrics):
        logged.update(row)
        for name in names:
            if row.get(name) is not None:
                points[row["seed"], name].append((row["step"], row["seconds"], row[name]))
    failures = {failure["seed"]: failure for failure in summary.get("failures", ())}
    diverged = {entry["seed"] for entry in summary.get("diverged", ())}
    evaluations = dict(zip(numbers, summary.get("eval_returns", ()), strict=False))
    of_run, doubted = status(summary, config), defaultdict(list)
    for seed, doubt in doubts(summary):
        doubted[seed].append(doubt)
    for seed in numbers:
        curves = {name: np.array(points[seed, name], float).reshape(-1, 3) for name in names}
        curve, score, success_rate = curves["recent_return"], None, None
        if failure := failures.get(seed):
            word, why = (
                "failed",
                f"{failure['quantity']} was not finite at step {failure['step']:,}",
            )
        elif of_run in DONE:
            score = evaluations.get(seed, float(curve[-1, 2]) if len(curve) else None)
            rates = curves["eval_success_rate" if seed in evaluations else "success_rate"]
            success_rate = float(rates[-1, 2]) if len(rates) else None
            word, why = "diverged" if seed in diverged else "finished", ""
            if score is None:
                word, why = "missing", "no episode ended"
        elif error or of_run == "failed":
            word, why = "failed", error or f"it stopped at step {summary['steps']:,}"
        elif summary or len(curve):
            word, why = "unfinished", f"saved at step {summary.get('steps', 0):,}"
        else:
            word, why = "missing", "not begun"
        yield Seed(seed, folder.path, word, why, score, curves, doubted[seed], success_rate, logged)
