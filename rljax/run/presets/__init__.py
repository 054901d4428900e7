"""Presets are data: one file per agent, with a section per preset.

In a section, `all` applies first, then the env's family, then the env's own id.
"""

from pathlib import Path
from typing import Any

from rljax.run.config_file import read_config

_FOLDER = Path(__file__).parent


def preset_values(agent: str, preset: str, family: str, env: str) -> dict[str, Any]:
    section = read_config(_FOLDER / f"{agent}.yaml")[preset]
    protocol = read_config(_FOLDER / "families.yaml").get(family, {})
    return protocol | section.get("all", {}) | section.get(family, {}) | section.get(env, {})
