"""A digest of a user's own parts, so that a sweep never takes old results for those of new code."""

import ast
import hashlib
import inspect
import json
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from rljax.errors import UsageError
from rljax.references import imported
from rljax.run.config import Config
from rljax.run.files import replacing

_FILE = "code.json"


def digests(config: Config) -> dict[str, str]:
    """By role. Comments, layout and the functions that a part calls do not count."""
    agent, run = config
    parts = agent.replacements() | {
        "env": run.env,
        "observation_function": run.observation_function,
    }
    found = {}
    for role, part in (parts | {"agent": agent}).items():
        with suppress(UsageError):  # an env's id
            if sources := [*filter(None, map(_source, _functions(imported(part, role))))]:
                found[role] = hashlib.sha256("".join(sources).encode()).hexdigest()
    return found


def note_code(folder: Path, code: dict[str, str]) -> None:
    if code:
        with replacing(folder / _FILE) as file:
            file.write(json.dumps(code).encode())


def check_same_code(folder: Path, code: dict[str, str]) -> None:
    path, then = folder / _FILE, {}
    with suppress(FileNotFoundError, ValueError):
        then = json.loads(path.read_bytes())
    if changed := [role for role in code if code[role] != then.get(role, code[role])]:
        raise UsageError(
            f"The code of the {changed[0]} has changed since {folder.name} began. Use a new name "
            f"or folder, or to keep its results all the same, delete {path}."
        )


def _functions(part: Any) -> Iterator[Any]:
    """A function itself, or the methods that a class adds to those of the libraries."""
    part = part.func if isinstance(part, partial) else part
    if inspect.isfunction(part):
        yield part
        return
    for kind in (part if isinstance(part, type) else type(part)).__mro__:
        if kind.__module__.partition(".")[0] not in ("rljax", "pydantic", "flax", "gymnasium"):
            methods = filter(inspect.isfunction, vars(kind).values())
            yield from (method for method in methods if method.__module__ == kind.__module__)


@cache
def _source(function: Any) -> str | None:
    with suppress(OSError, SyntaxError):  # typed at a prompt, or part of a line
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        if function.__name__ != "<lambda>":
            return ast.unparse(tree)
        # Its line may hold settings that are free to change.
        return "".join(ast.unparse(x) for x in ast.walk(tree) if isinstance(x, ast.Lambda))
    return None
