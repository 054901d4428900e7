"""Presets are data: one file per agent, with a section per preset.

In a section, `all` applies first, then the env's family, then the env's own id.
"""

import inspect
from pathlib import Path
from typing import Any

from rljax.agents import AGENTS, AgentOptions
from rljax.errors import UsageError
from rljax.run.config_file import read_config

_FOLDER = Path(__file__).parent


def preset_values(kind: type[AgentOptions], preset: str, family: str, env: str) -> dict[str, Any]:
    """A user's agent has the presets of the built-in one that it extends, if any.

    A default that its own class states wins over them.
    """
    values = read_config(_FOLDER / "families.yaml").get(family, {})
    stated: set[str] = set()
    for ancestor in kind.__mro__:
        if issubclass(ancestor, AgentOptions) and ancestor in AGENTS.values():
            section = read_config(_FOLDER / f"{ancestor.name}.yaml")[preset]
            values |= section.get("all", {}) | section.get(family, {}) | section.get(env, {})
            return {name: value for name, value in values.items() if name not in stated}
        stated |= set(inspect.get_annotations(ancestor))
    if preset != "default":
        raise UsageError(f"{kind.label()} has no {preset} preset.")
    return values
