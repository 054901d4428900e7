"""Refuse a run that cannot fit, before the operating system or the device kills it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, Var, jaxprs_in_params

from rljax.errors import UsageError
from rljax.machine import memory_bytes

_PRODUCTS = "dot_general", "conv_general_dilated"


class TooLarge(UsageError):
    pass


class Need(NamedTuple):
    """The memory for one part of a run."""

    size: int  # in bytes
    option: str  # that sets it
    value: int | None = None  # of that option, if the size is in proportion to it
    share: float = 0.8  # of the room that a suggested value is to fill


def tree_bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def available_bytes() -> int:
    if stats := jax.devices()[0].memory_stats():
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return memory_bytes()[1]


def total_bytes() -> int:
    stats = jax.devices()[0].memory_stats()
    return stats["bytes_limit"] if stats else memory_bytes()[0]


def working_bytes(program: Jaxpr) -> int:
    """About the most that a traced program holds at once, besides its arguments.

    Only what matmuls and convolutions read or write is counted, since XLA may fuse the rest away.
    """
    last_use: dict[Var, int] = {}
    stored: set[Var] = set()
    origins: dict[Var, Var] = {}  # a reshaped array takes no memory of its own
    for index, equation in enumerate(program.eqns):
        arrays = (x for x in (*equation.invars, *equation.outvars) if isinstance(x, Var))
        used = [origins.get(x, x) for x in arrays]
        if equation.primitive.name == "reshape":
            origins[used[-1]] = used[0]
        last_use |= dict.fromkeys(used, index)
        stored.update(used if equation.primitive.name in _PRODUCTS else ())
    most, held = 0, list[Var]()
    for index, equation in enumerate(program.eqns):
        held = [x for x in (*held, *equation.outvars) if x in stored and last_use[x] >= index]
        inner = max(map(working_bytes, jaxprs_in_params(equation.params)), default=0)
        most = max(most, inner + tree_bytes([x.aval for x in held]))
    return most


def check_fits(needs: Sequence[Need]) -> None:
    total, available = sum(need.size for need in needs), available_bytes()
    if total <= available:
        return
    size, option, value, share = max(needs, key=lambda need: need.size)
    fitting = (value or 0) * share * (available - (total - size)) / size
    advice = f"Lower {option}"
    if fitting >= 1:
        unit = 10 ** max(0, math.floor(math.log10(fitting)) - 1)  # for two significant digits
        advice += f" to {int(fitting // unit * unit):,}, which would fit"
    raise TooLarge(
        f"This run needs {total / 1e9:,.1f} GB, but the {jax.default_backend()} has "
        f"{available / 1e9:,.1f} GB free. {advice}, or use fewer seeds."
    )
