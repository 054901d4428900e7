"""What a report calls each group of seeds, and their order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rljax.config.names import shown
from rljax.reports.seed_groups import SeedGroup
from rljax.storage.identity import PARTS


def name_methods(groups: list[SeedGroup]) -> None:
    """A method is a name or an agent, with the settings that vary under it on any one env."""
    families: dict[str, dict[str, list[SeedGroup]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        families[group.family][group.env_name].append(group)
    for family, envs in families.items():
        varying = dict.fromkeys(name for rivals in envs.values() for name in _telling(rivals))
        members = [group for rivals in envs.values() for group in rivals]
        varying |= dict.fromkeys(_edited(members))
        of_envs = {name for group in members for name in group.variant}
        of_envs |= {f"env_options.{name}" for name in of_envs}
        for group in members:
            group.settings = {name: group.config[name] for name in varying if name in group.config}
            own = {name: x for name, x in group.settings.items() if name not in of_envs}
            values = ", ".join(f"{name}={shown(value)}" for name, value in own.items())
            group.method = f"{family} ({values})" if values else family
    seen: set[tuple[str, str]] = set()
    for group in groups:  # values that are shown alike, such as "1" and 1
        while (group.method, group.env) in seen:
            group.method += "'"
        seen.add((group.method, group.env))


def varying_settings(groups: list[SeedGroup]) -> list[str]:
    """Those that vary under one name, and then those that tell the names on one env apart."""
    envs = defaultdict(list)
    for group in groups:
        envs[group.env_name].append(replace(group, config=group.config | {"name": None}))
    names = [name for group in groups for name in group.settings]
    return list(dict.fromkeys(names + [x for rivals in envs.values() for x in _telling(rivals)]))


def _edited(groups: list[SeedGroup]) -> Iterator[str]:
    """Settings such as `loss code`, where a part of one name has two digests, on whatever envs."""
    for role in (role for role in PARTS if role != "env"):
        name = f"{role} code"
        digests = {
            (str(group.config[role]), group.config[name])
            for group in groups
            if name in group.config
        }
        if len(digests) > len({part for part, _ in digests}):
            yield name


def _telling(rivals: list[SeedGroup]) -> list[str]:
    """The settings that tell groups apart. Those that only follow from another are spared."""

    def kinds(names: Iterable[str]) -> int:
        names = list(names)
        return len({repr([group.config.get(name, ...) for name in names]) for group in rivals})

    every = dict.fromkeys(name for group in rivals for name in group.config)
    varying = [name for name in every if kinds([name]) > 1]
    origins = "agent", "preset", "sized_for", "config_format"
    names: list[str] = [name for name in origins if name in varying]
    # Each agent, preset and format brings its own values, so only what varies under one counts.
    buckets = defaultdict(list)
    for group in rivals if names else ():
        buckets[repr([group.config.get(name) for name in names])].append(group)
    if names:
        return [*names, *(name for bucket in buckets.values() for name in _telling(bucket))]
    last = [x for x in varying if x == "warm_start" or x.endswith(" code")]
    names = [x for x in varying if x not in last and all(x in group.config for group in rivals)]
    for name in varying:
        if kinds([*names, name]) > kinds(names):
            names.append(name)
    return names


def order(group: SeedGroup) -> tuple:
    values = [
        (0, x, "") if isinstance(x, int | float) else (1, 0, shown(x))
        for x in group.settings.values()
    ]
    return group.env_name, group.family, values
