"""Presets are data: one file per agent, with a section per preset.

In a section, `all` applies first. Then comes `atari`, or for any other env `other`, its kind of
observation, and that kind with `_continuous` if its actions are. Next is `hindsight`, if that is
on. Last come envpool's family, that family's envs of the kind, as in `mujoco_vector`, and the
env's id, for which papers have settings. Each is followed by its name with `_cpu` or
`_accelerator`.

A section with `like: AGENT` lies over that agent's preset of the same name.
"""

import inspect
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rljax.agents import AGENTS, AgentOptions
from rljax.config.config_file import read_config
from rljax.envs import ContinuousActions, EnvSpec
from rljax.errors import UsageError, did_you_mean
from rljax.learning.architecture import observation_kind

_FOLDER = Path(__file__).parent


def preset_values(
    kind: type[AgentOptions],
    preset: str,
    family: str | None,
    env: str,
    kinds: Sequence[str],
    hindsight: bool,
    device: str,
) -> dict[str, Any]:
    """A user's agent has the presets of the built-in one that it extends, if any.

    A default that its own class states wins over them. `kinds` are from `kinds_of`.
    """
    values = family_values(family)
    general = [] if family == "atari" else ["other", *kinds, *["hindsight"] * hindsight]
    special = [family, *(f"{family}_{seen}" for seen in kinds), env]
    layers = [name for x in ("all", *general, *special) for name in (x, f"{x}_{device}")]
    stated: set[str] = set()
    for ancestor in kind.__mro__:
        if issubclass(ancestor, AgentOptions) and ancestor in AGENTS.values():
            values |= _section(ancestor, preset, layers)
            return {name: value for name, value in values.items() if name not in stated}
        stated |= set(inspect.get_annotations(ancestor))
    if preset != "default":
        raise UsageError(f"{kind.label()} has no {preset} preset.")
    return values


def kinds_of(spec: EnvSpec | None) -> list[str]:
    """The layers that an env's spaces choose, of which there are none before it is made."""
    if spec is None:
        return []
    kind = observation_kind(spec)
    return [kind, f"{kind}_continuous"] if isinstance(spec.actions, ContinuousActions) else [kind]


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
