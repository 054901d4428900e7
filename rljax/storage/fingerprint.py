"""A digest of an object and of all the user's code and values that it can reach.

Libraries count by name. Comments, layout, and code that nothing here refers to do not count.
Runs store these digests, so a change to how they are made needs a new format.
"""

import dataclasses
import hashlib
import inspect
import math
import os
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum, EnumType
from functools import cached_property, partial, partialmethod
from importlib import import_module
from importlib.util import resolve_name
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import gymnasium
import jax
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import VectorEnv, VectorWrapper

from rljax.envs.gymnasium.registry import is_users_id
from rljax.secrets import looks_secret, without_secrets
from rljax.storage import user_code

_PLAIN = bool | int | float | complex | str | bytes | None
_MOST_NUMBERS_READ = 10**8  # of an array that may be a file


class Fingerprint(NamedTuple):
    digest: str
    files: set[str]  # of the user's code that it covers


def fingerprint(thing: Any) -> Fingerprint:
    digest, waiting, files = hashlib.sha256(), [thing], set()
    seen: dict[int, tuple[int, Any]] = {}  # each object is kept, or another might get its id
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _PLAIN) and not isinstance(thing, Enum):
            digest.update(thing if isinstance(thing, bytes) else f"{thing!a};".encode())
            if isinstance(thing, str) and is_users_id(thing):
                waiting.append(gymnasium.registry[thing])
        elif id(thing) in seen and not isinstance(thing, tuple):
            digest.update(f"again {seen[id(thing)][0]};".encode())
        else:
            seen[id(thing)] = len(seen), thing
            try:
                parts = list(_parts(thing))
            except Exception:  # a closed file, or an array on another device, must not end a run
                parts = [type(thing).__qualname__]
            digest.update(f"{len(parts)} parts;".encode())
            waiting += reversed(parts)
            if isinstance(thing, FunctionType) and _is_users(thing):
                files.add(thing.__code__.co_filename)
            elif isinstance(thing, ModuleType) and user_code.is_users_module(thing.__name__):
                files.add(str(getattr(thing, "__file__", "")))
    return Fingerprint(digest.hexdigest()[:16], files)


def _parts(thing: Any) -> Iterator[Any]:
    """What `thing` is made of."""
    match thing:
        case ModuleType() if user_code.is_users_module(thing.__name__):
            yield from _named({k: x for k, x in vars(thing).items() if not k.startswith("__")})
        case ModuleType():
            yield thing.__name__
        case type() if _is_users(thing):
            yield from _class_parts(thing)
        case type():
            yield _library_name(thing)
        case FunctionType() if _is_users(thing):
            yield from _function_parts(thing)
        case FunctionType():
            yield from _library_function_parts(thing)
        case MethodType():
            yield from (thing.__func__, thing.__self__)
        case partial() | partialmethod():
            yield from (thing.func, thing.args, *_named(thing.keywords))
        case staticmethod() | classmethod():
            yield thing.__func__
        case property():
            yield from (thing.fget, thing.fset)
        case cached_property():
            yield thing.func
        case Enum():
            yield from (type(thing), thing.name)
        case gymnasium.envs.registration.EnvSpec():
            yield from _registration_parts(thing)
        case _:
            yield "array" if isinstance(thing, jax.Array) else type(thing)
            yield from _contents(thing)


def _contents(thing: Any) -> Iterator[Any]:
    """A library's objects with state of their own, such as loggers, count by little but class."""
    attributes = getattr(thing, "__dict__", {})
    if thing is os.environ:
        return
    if isinstance(thing, Mapping):
        for key, value in thing.items():
            yield from (key, _unless_secret(key, value))
    elif isinstance(thing, list | tuple | deque):
        yield from thing
    elif isinstance(thing, Set):
        yield from sorted(thing, key=_stable_repr)
    elif isinstance(thing, VectorWrapper | VectorEnv):  # how it was made, not where it stands
        made = ("env", "env_fns", "spec", "num_envs", "func")
        yield from (attributes.get(name) for name in made)
    elif hasattr(type(thing), "__array__"):
        yield from _array_parts(thing)
    elif dataclasses.is_dataclass(thing):
        names = {field.name for field in dataclasses.fields(thing)}
        names -= {"parent", "name"} if hasattr(thing, "_state") else set()  # a flax module's place
        yield from _named({name: getattr(thing, name, None) for name in names})
    elif _is_users(type(thing)) or isinstance(thing, Namespace | SimpleNamespace) or _is_env(thing):
        slots = (x for kind in type(thing).__mro__ for x in vars(kind).values())
        names = {slot.__name__ for slot in slots if inspect.ismemberdescriptor(slot)}
        yield from _named(attributes | {name: getattr(thing, name, None) for name in names})
    elif type(thing).__eq__ is not object.__eq__ and not callable(thing):  # a path or a date, say
        yield _stable_repr(thing)
    else:  # what a jitted function wraps, a scaler has fitted, or a policy has learned
        yield getattr(thing, "__name__", None) if callable(thing) else None
        kinds = FunctionType | partial | np.ndarray
        yield from _named(
            {k: x for k, x in attributes.items() if isinstance(x, kinds) or k == "weights"}
        )


def _array_parts(thing: Any) -> Iterator[Any]:
    if isinstance(thing, jax.Array) and jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key):
        thing = jax.random.key_data(thing)
    in_memory = isinstance(thing, np.ndarray | jax.Array) and not isinstance(thing, np.memmap)
    if not in_memory and math.prod(getattr(thing, "shape", ())) > _MOST_NUMBERS_READ:
        yield tuple(thing.shape)
        return
    array = np.asarray(thing)
    yield from (str(array.dtype), array.shape)
    if array.dtype.kind in "OT":
        yield repr(array.tolist())
    else:
        yield hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()


def _class_parts(kind: type) -> Iterator[Any]:
    """Without what libraries add to a class, which differs between their releases."""
    yield kind.__bases__
    inherited = {x for base in kind.__mro__ if not _is_users(base) for x in vars(base)}

    def is_own(name: str, member: Any) -> bool:
        inner = getattr(member, "__func__", None) if _is_bound(member) else member
        inner = inner.fget if isinstance(inner, property) else inner
        if isinstance(inner, FunctionType):
            only_annotates = inner.__name__ == "__annotate__"  # which Python makes for a class
            return not only_annotates and (_is_users(inner) or _is_users(inspect.unwrap(inner)))
        special = name == "_abc_impl" or (name.startswith("_") and name.endswith("_"))
        return not (special or name in inherited)

    yield from _named({name: x for name, x in vars(kind).items() if is_own(name, x)})
    if isinstance(kind, EnumType):
        yield [member.value for member in kind]  # type: ignore[var-annotated]
    elif dataclasses.is_dataclass(kind):
        makers = (field.default_factory for field in dataclasses.fields(kind))
        yield [make for make in makers if make is not dataclasses.MISSING]


def _function_parts(function: FunctionType) -> Iterator[Any]:
    code, scope = function.__code__, function.__globals__
    yield from (user_code.text_of(code), function.__defaults__, function.__kwdefaults__)
    yield from _named(_closure(function))
    for name, *attributes in sorted(user_code.global_names(code)):
        if name in scope and not name.startswith("__"):
            yield from _named(_followed(name, scope[name], attributes))
    for module, names in user_code.imports(code):
        with suppress(ImportError):  # in a branch that is not taken
            if user_code.is_users_module(module := resolve_name(module, scope.get("__package__"))):
                loaded = __import__(module, fromlist=names) if names else import_module(module)
                yield [getattr(loaded, name, None) for name in names] or loaded
    # The ids that it passes to `gymnasium.make`, whole or as the start of a formatted text.
    for inner in (x for x in user_code.nested(code) if {"make", "make_vec"} & set(x.co_names)):
        for text in (x for x in inner.co_consts if isinstance(x, str) and len(x) > 2):
            module, _, start = text.rpartition(":")
            if module.replace(".", "").isidentifier() and user_code.is_users_module(module):
                with suppress(ImportError):
                    import_module(module)
            ids = (x for x in gymnasium.registry if start and x.startswith(start))
            yield from sorted(filter(is_users_id, list(ids)))


def _library_function_parts(function: FunctionType) -> Iterator[Any]:
    """One that is made on demand, as by `optax.adam(1e-3)`, holds its arguments in its closure."""
    if hasattr(function, "__wrapped__"):
        yield function.__wrapped__
    else:
        yield _library_name(function)
        yield from _named(_closure(function)) if "<locals>" in function.__qualname__ else ()


def _registration_parts(spec: Any) -> Iterator[Any]:
    for own in spec, *spec.additional_wrappers:
        entry = own.entry_point or spec.vector_entry_point
        if isinstance(entry, str) and user_code.is_users_module(entry.partition(":")[0]):
            with suppress(ImportError, AttributeError):  # which making the env reports
                entry = load_env_creator(entry)
        yield from (entry, own.kwargs)
    yield spec.max_episode_steps


def _followed(name: str, value: Any, attributes: list[str]) -> dict[str, Any]:
    """Of `args.pay` only that counts, so that a script's other settings are free to change."""
    for attribute in attributes:
        is_module = isinstance(value, ModuleType)
        if isinstance(value, type) or (is_module and not user_code.is_users_module(value.__name__)):
            break
        if attribute not in getattr(value, "__dict__", {}):
            break
        name, value = attribute, vars(value)[attribute]
    return {name: value}


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            values[name] = cell.cell_contents
    return values


def _named(values: Mapping[str, Any]) -> Iterator[Any]:
    for name in sorted(values):
        yield from (name, _unless_secret(name, values[name]))


def _unless_secret(name: Any, value: Any) -> Any:
    """A new key opens the same env, and even the digest of one should not be stored."""
    is_text = isinstance(name, str) and isinstance(value, str)
    return (
        without_secrets(value, name) if is_text and (looks_secret(name) or "@" in value) else value
    )


def _is_users(thing: Any) -> bool:
    """Of a function or a class."""
    if not isinstance(thing, FunctionType):
        return user_code.is_users_module(str(getattr(thing, "__module__", "builtins")))
    module = str(thing.__globals__.get("__name__", "__main__"))
    generated = thing.__code__.co_qualname.startswith("__create_fn__")  # by a dataclass
    return not (generated or module.startswith("namedtuple_")) and user_code.is_users_module(module)


def _is_bound(member: Any) -> bool:
    return isinstance(member, staticmethod | classmethod)


def _is_env(thing: Any) -> bool:
    return hasattr(type(thing), "step") and hasattr(type(thing), "reset")


def _library_name(thing: Any) -> str:
    """Without its module, which moves within a library from one release to the next."""
    return f"{str(thing.__module__).partition('.')[0].lstrip('_')}.{thing.__qualname__}"


def _stable_repr(thing: Any) -> str:
    text = repr(thing)
    return type(thing).__qualname__ if " at 0x" in text else text
