"""Flags made from options. They yield only what the user typed, as text for `Options` to check."""

import argparse
import re
import sys
from collections.abc import Sequence
from functools import wraps
from typing import Any, Literal, NoReturn, get_args, get_origin

from rljax.config.config_file import parse_yaml
from rljax.errors import UsageError, did_you_mean
from rljax.options import Options

SAME_CODE = "Vouch that the edits to your own code since the runs began make no difference."
# argparse takes `-1e-3` for a flag, but not if a space comes first.
_BEFORE_NEGATIVE = re.compile(r"^(?=-\.?\d)")
_PADDING = re.compile(r"^ (?=-\.?\d)")


class Parser(argparse.ArgumentParser):
    """Reads any negative number as a value, and suggests the nearest flag for an unknown one."""

    def __init__(self, parents: Sequence[Parser] = (), **arguments: Any) -> None:
        self.flags: list[str] = []
        super().__init__(
            parents=parents, allow_abbrev=False, argument_default=argparse.SUPPRESS, **arguments
        )
        self.flags += [flag for parent in parents for flag in parent.flags]

    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        return self._adopt(super().add_argument(*names, **settings))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        padded = [_BEFORE_NEGATIVE.sub(" ", x) for x in (sys.argv[1:] if args is None else args)]
        found, unknown = super().parse_known_args(padded, namespace)
        return found, [_PADDING.sub("", text) for text in unknown]

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}.")

    def add_options(self, title: str, options: type[Options], only: Sequence[str] = ()) -> None:
        group = self.add_argument_group(title)
        for name in only or options.model_fields:
            field = options.model_fields[name]
            flag, text = f"--{name.replace('_', '-')}", (field.description or "").replace("%", "%%")
            self._adopt(group.add_argument(flag, help=text, **_syntax(field.annotation)))

    def add_playing_flags(self) -> None:
        """Those of a command that plays a stored run's policy."""
        self.add_argument("--which", choices=["last", "best"], help="The weights. last unless set.")
        self.add_argument("--max-steps", metavar="N", help="Cut off episodes here.")
        self.add_argument("--seed", metavar="N", help="Of the episodes.")
        self.add_argument(
            "--greedy", action=argparse.BooleanOptionalAction,
            help="Take the likeliest actions, or sample them. As in the run unless set.",
        )  # fmt: skip

    def given(self, arguments: Sequence[str]) -> dict[str, Any]:
        found, unknown = self.parse_known_args(arguments)
        if unknown and unknown[0].startswith("--"):
            flag = unknown[0].partition("=")[0]
            raise UsageError(f"{self.prog} has no option {flag}.{did_you_mean(flag, self.flags)}")
        if unknown:
            raise UsageError(f"Unexpected argument {unknown[0]!r}. See `{self.prog} --help`.")
        return vars(found)

    def _adopt(self, action: argparse.Action) -> argparse.Action:
        """Note its flags, and have it read its values without their padding."""
        self.flags += action.option_strings
        read = action.type if callable(action.type) else str
        # argparse names the type in its message about a bad value.
        action.type = wraps(read, updated=())(lambda text: read(_PADDING.sub("", text)))
        return action


class Pairs(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        pairs = vars(namespace).setdefault(self.dest, {})
        for pair in values:
            name, equals, text = pair.partition("=")
            if not equals:
                raise UsageError(f"{flag} takes NAME=VALUE, not {pair!r}.")
            pairs[name] = parse_yaml(
                text, f"The value of {name}", f"{self.dest}.{name.replace('-', '_')}"
            )


class _List(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        setattr(namespace, self.dest, None if values == [None] else values)


def text_or_none(text: str) -> str | None:
    return None if text.lower() in ("none", "null") else text


def _syntax(annotation: Any) -> dict[str, Any]:
    """The arguments of `add_argument` for an option of this type."""
    if annotation is bool or bool in get_args(annotation):
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(annotation) is Literal:
        return {"metavar": "|".join(get_args(annotation))}
    if get_origin(annotation) is dict:
        return {"action": Pairs, "nargs": "+", "metavar": "NAME=VALUE"}
    if _mentions_tuple(annotation):
        return {"action": _List, "nargs": "*", "type": text_or_none, "metavar": "VALUE"}
    return {"type": text_or_none, "metavar": "VALUE"}


def _mentions_tuple(annotation: Any) -> bool:
    return get_origin(annotation) is tuple or any(map(_mentions_tuple, get_args(annotation)))
