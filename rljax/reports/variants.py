"""Telling apart runs whose envs or code share a name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rljax.reports.seed_groups import ENV_CODE, SeedGroup
from rljax.storage.identity import PARTS, env_settings

Digests = dict[str, list[str]]  # by role; those in one list were said to be the same code


def with_code(configs: Sequence[dict[str, Any]], noted: Sequence[Digests]) -> list[dict[str, Any]]:
    """Each config with a setting such as `loss code` for each of its own parts."""
    same: dict[str, set[str]] = {}
    for digests in (digests for run in noted for digests in run.values()):
        bucket = set(digests).union(*(same.get(digest, ()) for digest in digests))
        same |= dict.fromkeys(bucket, bucket)
    codes = [{role: min(same[own[0]])[:8] for role, own in run.items()} for run in noted]
    known = defaultdict(set)
    for config, code in zip(configs, codes, strict=True):
        for role, digest in code.items():
            known[role, str(config.get(role))].add(digest)
    for config, code in zip(configs, codes, strict=True):
        # Format 1 noted none, so its name must stand for the only code that there is of that name.
        for role in PARTS if config.get("config_format") == 1 else ():
            if len(only := known[role, str(config.get(role))]) == 1:
                code.setdefault(role, *only)
    return [
        config | {f"{role} code": digest for role, digest in code.items()}
        for config, code in zip(configs, codes, strict=True)
    ]


def name_variants(groups: list[SeedGroup]) -> None:
    """Give each group what tells its env from others of that name."""
    by_name = defaultdict(list)
    for group in groups:
        by_name[group.env_name].append(group)
    for rivals in by_name.values():
        settings = [
            env_settings(group.config) | {k: x for k, x in group.config.items() if k == ENV_CODE}
            for group in rivals
        ]
        names = dict.fromkeys(name for own in settings for name in own)
        varying = [
            x for x in names if any(own.get(x, ...) != settings[0].get(x, ...) for own in settings)
        ]
        for group, own in zip(rivals, settings, strict=True):
            group.variant = {name: own[name] for name in varying if name in own}
