"""Pytrees sliced, joined, and as the flat dicts of named arrays in which they are stored."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import numpy as np
from jax.tree_util import keystr

from rljax.errors import UsageError


def named(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> dict[str, Any]:
    pairs = jax.tree.leaves_with_path(tree, is_leaf)
    return {keystr(path, simple=True, separator="/"): leaf for path, leaf in pairs}


def part_of(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda x: x[index], tree)


def concatenated(trees: Iterable[Any]) -> Any:
    """On the host, along each array's first axis."""
    return jax.tree.map(lambda *parts: np.concatenate(parts), *trees)


def filled(like: Any, arrays: Mapping[str, Any]) -> Any:
    """A tree with the structure of `like`."""
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in named(like)])


def fitted(like: Any, stored: Any, origin: str, axes: int = 1) -> Any:
    """`stored`, in the structure of `like`, whose names and shapes it must have.

    The first `axes`, which count seeds, may differ.
    """
    wanted, found = named(like), named(stored)
    for name in (*wanted, *found):
        if name not in found:
            fault = f"it lacks {name}"
        elif name not in wanted:
            fault = f"it also has {name}"
        elif found[name].shape[axes:] != wanted[name].shape[axes:]:
            fault = f"{name} has shape {found[name].shape[axes:]}, not {wanted[name].shape[axes:]}"
        else:
            continue
        raise UsageError(f"{origin} does not fit this agent and env: {fault}.")
    return filled(like, found)
