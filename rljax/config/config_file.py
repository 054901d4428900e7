"""Settings as YAML 1.2, which reads `1e-4` as a number, with the words that people also type."""

import re
from collections.abc import Mapping
from io import StringIO
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events, nodes
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.representer import RoundTripRepresenter

from rljax.config import format_1
from rljax.errors import UsageError

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 20_000

_SWITCHES = "yes", "no", "on", "off"  # which YAML 1.1 reads as true and false
# The groups of options that go to a constructor. Elsewhere, an option's type reads those words.
ARGUMENTS = {"env_options", "network_options", "critic_network_options"}


def read_config(path: Path, scale: int = 1) -> dict[str, Any]:
    """The keys that a file gives. They may be spelled like flags, with hyphens.

    `scale` multiplies the limits of size.
    """
    try:
        with path.open("rb") as file:
            text = file.read(scale * MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    values = parse_yaml(text, str(path), scale=scale)
    if not isinstance(values, dict):
        raise UsageError(f"{path} should hold lines of the form `option: value`.")
    settings: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name in settings:
            raise UsageError(f"{path} sets {name} twice.")
        settings[name] = value
    return settings


def parse_yaml(text: bytes | str, origin: str, option: str = "", scale: int = 1) -> Any:
    """`option` names what the text is the value of, if it is not a whole file."""
    if len(text) > scale * MAX_BYTES:
        raise UsageError(f"{origin} is over the limit of {scale * MAX_BYTES:,} bytes.")
    try:
        _refuse_explosive(text, origin, scale)
        yaml = YAML(typ="safe", pure=True)
        if (root := yaml.compose(text)) is None:
            return None
        keys = [key.value for key, _ in root.value] if isinstance(root, nodes.MappingNode) else []
        if not format_1.wrote(dict.fromkeys(map(str, keys))):  # which had those words as text
            _read_as_typed(root, option.split("."), origin)
        return yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{origin}{line} is not valid YAML: {error.problem}.") from None
    except UsageError:
        raise
    except (YAMLError, ValueError, KeyError) as error:  # an impossible date, or `!!bool maybe`
        raise UsageError(f"{origin} is not valid YAML: {str(error).splitlines()[0]}.") from None


def to_yaml(values: Mapping[str, Any]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.Representer = _Representer
    yaml.dump(dict(values), text)
    return text.getvalue()


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: Any, value: Any, style: Any = None, anchor: Any = None) -> Any:
        misread = str(tag).endswith(":str") and value.lower() in (*_SWITCHES, "none")
        return super().represent_scalar(tag, value, "'" if misread else style, anchor)


def _read_as_typed(node: nodes.Node, keys: list[str], origin: str, item: bool = False) -> None:
    """Unquoted, `none` is null, and `no` is false. In a list, `NONE` may name an action."""
    if isinstance(node, nodes.ScalarNode):
        word = node.value.lower() if node.style is None else ""
        if word == "none" and not item:
            node.tag = "tag:yaml.org,2002:null"
        elif word in _SWITCHES and ARGUMENTS & set(keys):
            node.tag = "tag:yaml.org,2002:bool"
    elif isinstance(node, nodes.MappingNode):
        _refuse_split_numbers([part for pair in node.value for part in pair], origin, pairs=True)
        for key, value in node.value:
            _read_as_typed(value, [*keys, *str(key.value).replace("-", "_").split(".")], origin)
    else:
        _refuse_split_numbers(node.value, origin, pairs=False)
        inner = [x for x in keys if x not in ("grid", "search")]
        for value in node.value:  # each of a grid's or a search's is the whole value of an option
            _read_as_typed(value, inner, origin, inner == keys)


def _refuse_split_numbers(items: list[nodes.Node], origin: str, pairs: bool) -> None:
    """Within brackets every comma parts two values, even that of 1,000 or 0,5."""
    gaps = [(a, b, b.start_mark.index - a.end_mark.index) for a, b in pairwise(items)]
    spaced = pairs or any(gap > 1 for *_, gap in gaps)
    for a, b, gap in gaps:
        if gap == 1 and all(isinstance(x, nodes.ScalarNode) and not x.style for x in (a, b)):
            both = f"{a.value},{b.value}"
            one_number = r"-?(\d{1,3},\d{3}(\.\d+)?|\d,\d+(e-?\d+)?)" if spaced else r"-?\d+,0\d+"
            if re.fullmatch(one_number, both):
                raise UsageError(
                    f"{origin}, line {a.start_mark.line + 1}: {both} is read as two values. Write "
                    "one number with _ for thousands and . for decimals, or two with a space."
                )


def _refuse_explosive(text: bytes | str, origin: str, scale: int) -> None:
    """Deep nesting overflows the stack, and aliases make a short text stand for a huge one."""
    opened: list[tuple[str | None, int, int]] = []  # each open collection's anchor, and the sizes
    count, length, sizes = 0, 0, {}  # of the values and their text, with aliases written out
    for event in YAML(typ="safe", pure=True).parse(text):
        count += 1
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count, length))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, count_before, length_before = opened.pop()
            sizes[anchor] = count - count_before, length - length_before
        elif isinstance(event, events.ScalarEvent):
            length += len(event.value)
            sizes[event.anchor] = 0, len(event.value)
        elif isinstance(event, events.AliasEvent):
            if any(anchor for anchor, *_ in opened):
                raise UsageError(f"{origin} has an alias inside an anchored value. Write it out.")
            own_count, own_length = sizes.get(event.anchor, (0, 0))
            count, length = count + own_count, length + own_length
        if len(opened) > MAX_DEPTH:
            raise UsageError(f"{origin} is nested more than {MAX_DEPTH} levels deep.")
        # No alias is ever needed, so they gain nothing from `scale`.
        if count > max(MAX_VALUES, len(text) * (scale > 1)):
            raise UsageError(f"{origin} stands for more than {MAX_VALUES:,} values.")
        if length > max(MAX_BYTES, len(text)):
            raise UsageError(f"{origin} stands for more than {MAX_BYTES:,} bytes.")
