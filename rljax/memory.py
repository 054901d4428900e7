"""Refuse a run that cannot fit, before the operating system or the device kills it."""

from typing import Any

import jax

from rljax.errors import UsageError
from rljax.machine import memory_bytes


class TooLarge(UsageError):
    pass


def tree_bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def available_bytes() -> int:
    if stats := jax.devices()[0].memory_stats():
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return memory_bytes()[1]


def total_bytes() -> int:
    stats = jax.devices()[0].memory_stats()
    return stats["bytes_limit"] if stats else memory_bytes()[0]


def check_fits(needs: dict[str, int]) -> None:
    """`needs` maps the options that set the size of each part to that size."""
    total, available = sum(needs.values()), available_bytes()
    if total > available:
        raise TooLarge(
            f"This run needs {total / 1e9:,.1f} GB, but the {jax.default_backend()} has "
            f"{available / 1e9:,.1f} GB free. Lower {max(needs, key=needs.__getitem__)}, "
            "or num_seeds."
        )
