"""A policy's episodes, step by step."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
from chex import ArrayTree

from rljax.datasets.episodes import episodes_in
from rljax.loop import EvaluationLoop, compile_program
from rljax.memory import tree_bytes
from rljax.replay import Row
from rljax.trees import part_of

_CHUNK_BYTES = 2**26
_LONGEST_CHUNK = 256  # steps


def recorded_episodes(loop: EvaluationLoop, weights: ArrayTree, longest: int) -> Iterator[Row]:
    """Those of a loop's one seed, with observations, actions and rewards as the env has them.

    As in evaluation, each env plays its share, so short episodes are not favoured. None has more
    than `longest` steps.
    """
    envs = loop.envs
    length = np.clip(_CHUNK_BYTES // tree_bytes(envs.spec.frames(envs.size)), 1, _LONGEST_CHUNK)

    def chunks() -> Iterator[Row]:
        state, record = loop.init(envs.reset()), partial(loop.record, min(int(length), longest))
        program = compile_program(record, state, weights).result()
        while True:
            state, rows = program(state, weights)
            envs.raise_error(state.handle)
            yield part_of(jax.device_get(rows), np.s_[:, 0])

    left = np.bincount(np.arange(loop.episodes) % envs.size, minlength=envs.size)
    for env, episode in episodes_in(chunks()):
        if left[env]:
            left[env] -= 1
            yield episode
        if not left.any():
            return
