"""The tables that lead a report: what a reader must know before comparing its numbers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rljax.config.names import shown
from rljax.config.run_options import RunOptions
from rljax.reports.analysis import Analysis
from rljax.reports.seed_groups import SeedGroup

Row = dict[str, Any]

# The run options that have no bearing on whether a comparison is fair.
_HARMLESS = {
    *("env", "name", "preset", "seed", "num_seeds", "num_envs", "backend", "num_workers"),
    *("log_every", "log_info", "checkpoint_every", "tensorboard", "wandb", "stateful_wrappers"),
    *("sized_for", "env_options.num_threads"),
}


def differences(analysis: Analysis) -> list[Row]:
    """Envs of one name that are not the same, and methods that were not given the same."""
    variants = defaultdict(list)
    for env, groups in analysis.by_env.items():
        variants[next(iter(groups.values())).env_name].append(env)
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, envs in variants.items():
        if len(envs) > 1:
            found["the env itself, so these are kept apart", "; ".join(envs)].append(name)
    for env, groups in analysis.by_env.items():
        for difference in _unequal(list(groups.values())):
            found[difference].append(env)
        if "<" in env and any(x.config.get("config_format") == 1 for x in groups.values()):
            found["perhaps the env itself", "runs of format 1 noted only its name"].append(env)
    return [
        {"what differs": what, "how": how, "envs": ", ".join(envs)}
        for (what, how), envs in found.items()
    ]


def _unequal(groups: list[SeedGroup]) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys(name for group in groups for name in group.config):
        if name.partition(".")[0] in RunOptions.model_fields and name not in _HARMLESS:
            methods = defaultdict(list)
            for group in groups:
                methods[shown(group.config.get(name))].append(group.method)
            if len(methods) > 1:
                yield name, "; ".join(f"{x} for {', '.join(own)}" for x, own in methods.items())


def doubtful(analysis: Analysis) -> list[Row]:
    return [
        {"env": group.env, "method": group.method, "seed": seed.seed, "why": f"It {doubt}."}
        for group in analysis.groups
        for seed in group.finished
        for doubt in seed.doubts
    ]


def incomplete(analysis: Analysis) -> list[Row]:
    rows = []
    for env, groups in analysis.by_env.items():
        expected = {seed for group in groups.values() for seed in group.seeds}
        for method in analysis.methods:
            buckets: dict[tuple[str, str], list[int]] = {}
            seeds = groups[method].seeds if method in groups else {}
            for x in seeds.values():
                if x.score is None:
                    buckets.setdefault((x.status, f"{x.path.name}: {x.why}"), []).append(x.seed)
            for x in groups[method].repeats if method in groups else ():
                buckets.setdefault(("repeated", f"{x.path.name}: counted once"), []).append(x.seed)
            if len(seeds) < max(len(group.seeds) for group in groups.values()):
                buckets["missing", "no run, though another method has one"] = sorted(
                    expected - seeds.keys()
                )
            rows += [
                {
                    "env": env,
                    "method": method,
                    "seeds": " ".join(map(str, own)),
                    "status": status,
                    "why": why,
                }
                for (status, why), own in buckets.items()
            ]
    return rows
