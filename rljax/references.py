"""A user's functions and classes, named as `module:name` in flags and files."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any

from rljax.errors import UsageError
from rljax.secrets import without_secrets


def reference(thing: Any) -> str:
    """Text as it is, and else `module:name`, with the name in `<>` if it would not import."""
    if isinstance(thing, str):
        return thing
    if isinstance(thing, partial):
        module, _, name = reference(thing.func).partition(":")
        keywords = without_secrets(thing.keywords)
        pairs = (f"{key}={_plainly(value)}" for key, value in keywords.items())
        return f"{module}:<{name.strip('<>')}({', '.join([*map(_plainly, thing.args), *pairs])})>"
    module = getattr(thing, "__module__", type(thing).__module__)
    name = getattr(thing, "__qualname__", type(thing).__qualname__)
    with suppress(AttributeError, KeyError):
        if attrgetter(name)(sys.modules[module]) is thing:
            return f"{module}:{name}"
    return f"{module}:<{name.rpartition('.')[2].strip('<>')}>"


def _plainly(value: Any) -> str:
    """Text that is the same in every process, unlike an object's `repr`."""
    return repr(value) if isinstance(value, int | float | str | None) else "..."


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations are not evaluated, since they may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING)


def imported(thing: Any, role: str) -> Any:
    """What a `module:name` names. Anything but text is already that."""
    if not isinstance(thing, str):
        return thing
    module, _, name = thing.partition(":")
    if name.startswith("<"):
        raise UsageError(f"The {role} {thing} has no name to import. In Python, pass it again.")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise UsageError(f"Bad {role} {thing!r}: should be module:name, as in idea:my_{role}.")
    loaded = import_users_module(module, f"the {role} {thing}")
    try:
        return attrgetter(name)(loaded)
    except AttributeError as error:
        raise UsageError(f"Cannot import the {role} {thing}: {error}.") from None


def import_users_module(module: str, purpose: str) -> Any:
    """A missing module is bad input. A fault inside one keeps its traceback."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise UsageError(f"Cannot import {purpose}: {error}.") from None
