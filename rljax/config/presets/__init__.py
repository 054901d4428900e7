"""Presets are data: one file per agent, with a section per preset.

In a section, `all` applies first, then `vector` unless the env is Atari, then the env's family,
then its id. A section with `like: AGENT` lies over that agent's preset of the same name.
"""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

from rljax.agents import AGENTS, AgentOptions
from rljax.config.config_file import read_config
from rljax.errors import UsageError, did_you_mean

_FOLDER = Path(__file__).parent


def preset_values(
    kind: type[AgentOptions], preset: str, family: str | None, env: str
) -> dict[str, Any]:
    """A user's agent has the presets of the built-in one that it extends, if any.

    A default that its own class states wins over them.
    """
    values = family_values(family)
    stated: set[str] = set()
    for ancestor in kind.__mro__:
        if issubclass(ancestor, AgentOptions) and ancestor in AGENTS.values():
            values |= _section(
                ancestor, preset, ["all", family != "atari" and "vector", family, env]
            )
            return {name: value for name, value in values.items() if name not in stated}
        stated |= set(inspect.get_annotations(ancestor))
    if preset != "default":
        raise UsageError(f"{kind.label()} has no {preset} preset.")
    return values


@cache
def _read(name: str) -> dict[str, Any]:
    """Shared between calls, so not to be changed."""
    return read_config(_FOLDER / f"{name}.yaml")


def family_values(family: str | None) -> dict[str, Any]:
    return dict(_read("families").get(str(family), {}))


def protocol_values(protocol: str | None) -> dict[str, Any]:
    """The budget that comes with an Atari protocol, if any."""
    return _read("families")["protocols"].get(protocol, {})


def _section(kind: type[AgentOptions], preset: str, layers: list) -> dict[str, Any]:
    sections = {name.replace("_", "-"): x for name, x in _read(kind.name).items()}
    if preset not in sections:
        raise UsageError(f"{kind.name} has no {preset} preset.{did_you_mean(preset, sections)}")
    section, values = sections[preset], {}
    if other := AGENTS.get(section.get("like")):
        foreign = other.model_fields.keys() - kind.model_fields.keys()
        values = {k: v for k, v in _section(other, preset, layers).items() if k not in foreign}
    for layer in layers:
        values |= section.get(layer, {})
    return values
