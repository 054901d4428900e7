"""A user's function or class with arguments, as text: `module:name(size=64)`."""

import ast
from collections.abc import Mapping
from typing import Any

from rljax.errors import UsageError
from rljax.references import imported
from rljax.secrets import without_secrets


def parsed(thing: Any, role: str) -> tuple[Any, dict[str, Any]]:
    """What the text names, and its arguments. Anything but text is already that, and has none."""
    if not isinstance(thing, str) or ":<" in thing or "(" not in thing:
        return imported(thing, role), {}
    name, _, rest = thing.partition("(")
    try:
        call: Any = ast.parse(f"f({rest}", mode="eval").body
        if (
            call.args
            or not isinstance(call.func, ast.Name)
            or not all(x.arg for x in call.keywords)
        ):
            raise ValueError
        arguments = {x.arg: ast.literal_eval(x.value) for x in call.keywords}
    except SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError:
        raise UsageError(
            f"Bad {role} {name}(...: should be as in idea:my_{role}(size=64, mode='a'), with "
            "Python's numbers, texts and lists. Within brackets, put it in quotes."
        ) from None
    return imported(name.strip(), role), arguments


def spelled(name: str, arguments: Mapping[str, Any]) -> str:
    """The text that `parsed` reads."""
    pairs = [f"{key}={value!r}" for key, value in without_secrets(arguments).items()]
    return f"{name}({', '.join(pairs)})" if pairs else name


def respelled(text: str, role: str) -> str:
    """The user's own text, as a config holds it: with its variables, and without its secrets."""
    return spelled(text.partition("(")[0].strip(), parsed(text, role)[1])
