"""What a report calls each cell of seeds, and their order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rljax.config.names import shown
from rljax.reports.seed_groups import Cell
from rljax.storage.identity import PARTS


def name_methods(cells: list[Cell]) -> None:
    """A method is a name or an agent, with the settings that vary under it on any one env."""
    families: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        families[cell.family][cell.env_name].append(cell)
    for family, envs in families.items():
        varying = dict.fromkeys(name for rivals in envs.values() for name in _telling(rivals))
        members = [cell for rivals in envs.values() for cell in rivals]
        varying |= dict.fromkeys(_edited(members))
        of_envs = {name for cell in members for name in cell.variant}
        of_envs |= {f"env_options.{name}" for name in of_envs}
        for cell in members:
            cell.settings = {name: cell.config[name] for name in varying if name in cell.config}
            own = {name: x for name, x in cell.settings.items() if name not in of_envs}
            values = ", ".join(f"{name}={shown(value)}" for name, value in own.items())
            cell.method = f"{family} ({values})" if values else family
    seen: set[tuple[str, str]] = set()
    for cell in cells:  # values that are shown alike, such as "1" and 1
        while (cell.method, cell.env) in seen:
            cell.method += "'"
        seen.add((cell.method, cell.env))


def _edited(cells: list[Cell]) -> Iterator[str]:
    """Settings such as `loss code`, where a part of one name has two digests, on whatever envs."""
    for role in (role for role in PARTS if role != "env"):
        name = f"{role} code"
        digests = {(cell.config[role], cell.config[name]) for cell in cells if name in cell.config}
        if len(digests) > len({part for part, _ in digests}):
            yield name


def _telling(rivals: list[Cell]) -> list[str]:
    """The settings that tell cells apart. Those that only follow from another are spared."""

    def kinds(names: Iterable[str]) -> int:
        names = list(names)
        return len({repr([cell.config.get(name, ...) for name in names]) for cell in rivals})

    every = dict.fromkeys(name for cell in rivals for name in cell.config)
    varying = [name for name in every if kinds([name]) > 1]
    names: list[str] = [name for name in ("agent", "preset", "config_format") if name in varying]
    # Each agent, preset and format brings its own values, so only what varies under one counts.
    groups = defaultdict(list)
    for cell in rivals if names else ():
        groups[repr([cell.config.get(name) for name in names])].append(cell)
    if names:
        return [*names, *(name for group in groups.values() for name in _telling(group))]
    last = [x for x in varying if x == "warm_start" or x.endswith(" code")]
    names = [x for x in varying if x not in last and all(x in cell.config for cell in rivals)]
    for name in varying:
        if kinds([*names, name]) > kinds(names):
            names.append(name)
    return names


def order(cell: Cell) -> tuple:
    values = [
        (0, x, "") if isinstance(x, int | float) else (1, 0, shown(x))
        for x in cell.settings.values()
    ]
    return cell.env_name, cell.family, values
