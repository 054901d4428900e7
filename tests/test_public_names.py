"""The reference is generated from docstrings, so each must name its arguments or fields."""

import dataclasses
import inspect
import re
from importlib import import_module
from typing import NamedTuple

import flax.linen as nn
import jax
import pytest
from pydantic import BaseModel

from rljax.references import signature_of

PACKAGES = ["rljax"] + [
    f"rljax.{name}" for name in ("agents", "losses", "networks", "exploration", "replay", "envs")
]


def unnamed(names, docstrings):
    """A name counts as an entry of a section or in backticks, but not as a word of a sentence."""
    text = "\n".join(filter(None, docstrings))
    return [x for x in names if not re.search(rf"^\s+\**{x}:|`\**{x}[`=]", text, re.MULTILINE)]


def parameters(function):
    return [name for name in signature_of(function).parameters if name not in ("self", "cls")]


def own_classes(kind):
    """It and its bases, without those of other libraries."""
    package = kind.__module__.partition(".")[0]
    return [base for base in kind.__mro__ if base.__module__.partition(".")[0] == package]


def fields(kind):
    """The names that the class's docstring has to explain."""
    if issubclass(kind, BaseModel):
        return [name for name, field in kind.model_fields.items() if not field.description]
    if dataclasses.is_dataclass(kind):
        from_flax = ("parent", "name") if issubclass(kind, nn.Module) else ()
        names = (field.name for field in dataclasses.fields(kind))
        return [name for name in names if name not in from_flax and not name.startswith("_")]
    if issubclass(kind, tuple):
        return kind._fields
    return (
        parameters(kind.__init__) if any("__init__" in vars(x) for x in own_classes(kind)) else []
    )


def docstrings(kind, method):
    return [getattr(base, method).__doc__ for base in own_classes(kind) if method in vars(base)]


def gaps(name, thing):
    """Yields the name of `thing` or of a method of it, with what its docstring leaves out."""
    if inspect.isclass(thing):
        classes = own_classes(thing)
        texts = [base.__doc__ for base in classes] + docstrings(thing, "__init__")
        yield name, unnamed(fields(thing), texts) if any(texts) else ["a docstring"]
        for method in dict.fromkeys(method for base in classes for method in vars(base)):
            public = method == "__call__" or not method.startswith("_")
            function = getattr(thing, method, None) if public else None
            if inspect.isroutine(function) and method not in fields(thing):
                owner = next(base.__name__ for base in classes if method in vars(base))
                yield f"{owner}.{method}", unnamed(parameters(function), docstrings(thing, method))
    elif inspect.isroutine(thing):
        text = thing.__doc__
        yield name, unnamed(parameters(thing), [text]) if text else ["a docstring"]


def missing(name, thing):
    return [f"{where}: {', '.join(names)}" for where, names in gaps(name, thing) if names]


@pytest.mark.parametrize("package", PACKAGES)
def test_each_public_docstring_names_its_arguments_and_fields(package):
    module = import_module(package)
    found = {line for name in module.__all__ for line in missing(name, getattr(module, name))}
    assert not found, "These docstrings lack:\n" + "\n".join(sorted(found))


def test_the_check_finds_what_is_left_out():
    class Pair(NamedTuple):
        """A `left`, and one on the right."""

        left: int
        right: int

    class Layer(nn.Module):
        """A layer.

        Attributes:
            size: Its width.
        """

        size: int

        @nn.compact
        def __call__(self, x, mask):
            """Takes `x`."""

    class Wide(Layer):
        factor: int = 2

        def __call__(self, x, mask, key):
            pass

    assert missing("Pair", Pair) == ["Pair: right"]
    assert missing("Wide", Wide) == ["Wide: factor", "Wide.__call__: mask, key"]
    assert missing("jitted", jax.jit(lambda x: x)) == ["jitted: a docstring"]
