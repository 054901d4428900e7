"""Whole episodes, from the rows of a batch of envs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from rljax.replay import Row
from rljax.trees import concatenated, part_of


def episodes_in(chunks: Iterable[Row]) -> Iterator[tuple[int, Row]]:
    """Each episode's env and rows, its final one included, from chunks of `[time, env]` rows.

    An episode comes as soon as the next has begun, and those still open come last.
    """
    open_parts: dict[int, list[Row]] = {}
    for chunk in chunks:
        for env, first in enumerate(chunk.first.T):
            for start, stop in pairwise(sorted({0, *np.flatnonzero(first), len(first)})):
                if first[start]:
                    yield from _joined(env, open_parts.pop(env, []))
                open_parts.setdefault(env, []).append(part_of(chunk, np.s_[start:stop, env]))
    for env, parts in open_parts.items():
        yield from _joined(env, parts)


def _joined(env: int, parts: list[Row]) -> Iterator[tuple[int, Row]]:
    """One row alone is no step, as when an env is idle."""
    if sum(len(part.age) for part in parts) > 1:
        yield env, concatenated(parts)
