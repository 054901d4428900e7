"""Readable names of settings and of trials' folders."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from rljax.agents import AgentOptions
from rljax.references import reference

SEED_SUFFIX = re.compile(r"-seed\d+$")
_LONGEST = 150  # bytes, of a folder's name


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "x".join(map(shown, value)) or "[]"
    if isinstance(value, bool | None):
        return str(value).lower()
    if isinstance(value, AgentOptions):
        return value.label()
    if isinstance(value, Mapping):
        return ",".join(f"{key}={shown(part)}" for key, part in value.items())
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")  # 1e6 is 1000000
    return reference(value)


def folder_name(name: str, increment: int | None, grid: Mapping[str, Any], taken: set[str]) -> str:
    """One that is safe on any system, and not yet `taken`, even where case does not count."""
    parts = [name, *[f"inc{increment}"] * (increment is not None)]
    for key, value in grid.items():
        bare = key in ("agent", "env")
        parts.append(shown(value) if bare else f"{key.rpartition('.')[2]}={shown(value)}")
    whole = unicodedata.normalize("NFC", "-".join(parts))
    safe = re.sub(r"[^\w.,=+-]", "_", whole).strip(".-") or "trial"
    if len(safe.encode()) > _LONGEST or safe.casefold() in taken or SEED_SUFFIX.search(safe):
        digest = hashlib.sha256(json.dumps(whole).encode()).hexdigest()[:8]
        safe = f"{safe.encode()[:_LONGEST].decode(errors='ignore')}-{digest}"
    while safe.casefold() in taken:  # two functions of one name, say
        safe += "+"
    taken.add(safe.casefold())
    return safe
