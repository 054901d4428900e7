"""Settings as YAML 1.2, which reads `1e-4` as a number."""

from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.error import MarkedYAMLError

from rljax.errors import UsageError

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 20_000


def read_config(path: Path) -> dict[str, Any]:
    """The keys that a file gives. They may be spelled like flags, with hyphens."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    values = parse_yaml(text, str(path))
    if not isinstance(values, dict):
        raise UsageError(f"{path} should hold lines of the form `option: value`.")
    settings: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name in settings:
            raise UsageError(f"{path} sets {name} twice.")
        settings[name] = value
    return settings


def parse_yaml(text: bytes | str, origin: str) -> Any:
    if len(text) > MAX_BYTES:
        raise UsageError(f"{origin} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        _refuse_explosive(text, origin)
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{origin}{line} is not valid YAML: {error.problem}.") from None
    except UsageError:
        raise
    except (YAMLError, ValueError, KeyError) as error:  # an impossible date, or `!!bool maybe`
        raise UsageError(f"{origin} is not valid YAML: {str(error).splitlines()[0]}.") from None


def to_yaml(values: Mapping[str, Any]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(dict(values), text)
    return text.getvalue()


def _refuse_explosive(text: bytes | str, origin: str) -> None:
    """Deep nesting overflows the stack, and aliases make a short text stand for a huge one."""
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count then
    count, sizes = 0, {}  # of values, with aliases written out
    for event in YAML(typ="safe", pure=True).parse(text):
        count += 1
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, events.AliasEvent):
            if any(anchor for anchor, _ in opened):
                raise UsageError(f"{origin} has an alias inside an anchored value. Write it out.")
            count += sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH:
            raise UsageError(f"{origin} is nested more than {MAX_DEPTH} levels deep.")
        if count > MAX_VALUES:
            raise UsageError(f"{origin} stands for more than {MAX_VALUES:,} values.")
