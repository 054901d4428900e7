"""The loop's state as parts of a checkpoint. The ring goes in pieces, to spare memory."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from rljax.config import format_1
from rljax.envs import EnvSpec
from rljax.loop import LoopState, widened
from rljax.memory import tree_bytes
from rljax.replay import Row
from rljax.replay.sum_tree import SumTree
from rljax.storage.checkpoints import Checkpoint
from rljax.trees import filled, fitted, named

PIECE_BYTES = 2**28


def _filled_rows(state: LoopState) -> int:
    return min(int(state.ring.count), state.ring.rows.age.shape[1])


def stored_bytes(state: LoopState) -> int:
    rows = state.ring.rows
    learned = tree_bytes((state.agent, state.sampler))
    return learned + tree_bytes(rows) * _filled_rows(state) // rows.age.shape[1]


def parts(state: LoopState, handle: Any) -> Iterator[tuple[str, Any]]:
    """`handle` is that of envs whose state can be saved, or None."""
    yield "state", _plain(_without_rows(state))
    if handle is not None:
        yield "envs", _plain(handle)
    rows = state.ring.rows
    capacity = rows.age.shape[1]
    size = int(np.clip(PIECE_BYTES * capacity // tree_bytes(rows), 1, capacity))
    for start in range(0, _filled_rows(state), size):
        start = min(start, capacity - size)
        yield f"replay-{start}", _plain(_piece(rows, start, size))


def restored(fresh: LoopState, handle: Any, checkpoint: Checkpoint) -> tuple[LoopState, Any]:
    """Fills in a `fresh` state, whose ring may be longer, and `handle` if that was saved too.

    Otherwise new episodes begin. Their first rows are `first`, so the seam is no transition.
    """
    like, origin = _without_rows(fresh), f"The checkpoint {checkpoint.path}"
    arrays, is_format_1 = checkpoint.read("state"), checkpoint.record["format"] == 1
    if is_format_1:
        arrays = format_1.upgraded_state(arrays, _plain(like))
    state = _read(like, arrays, origin)
    rows = fresh.ring.rows
    for start in _piece_starts(checkpoint):
        rows = jax.block_until_ready(_put(rows, checkpoint.read(f"replay-{start}"), start))
    state = state._replace(ring=replace(state.ring, rows=rows))
    if is_format_1:
        extremes = rows.reward.min(1), rows.reward.max(1)
        state = state._replace(reward_range=reduce(widened, extremes, state.reward_range))
    if "envs" in _saved_parts(checkpoint):
        envs = checkpoint.read("envs")
        envs = format_1.upgraded_envs(envs, _plain(handle)) if is_format_1 else envs
        return state, _read(handle, envs, origin)
    return state._replace(episodes=fresh.episodes), handle


def stored_rows(checkpoint: Checkpoint, spec: EnvSpec, seed_index: int) -> Iterator[Row]:
    """One seed's ring without its extras, oldest first, in pieces of `[time, env]` rows."""
    zero: Any = 0
    like = jax.eval_shape(lambda: Row(spec.frames(), zero, zero, zero, spec.actions.zeros(1)[0]))
    starts = _piece_starts(checkpoint)
    if not starts:
        return
    read = lru_cache(1)(lambda start: checkpoint.read(f"replay-{start}"))
    _, size, envs = read(starts[-1])["age"].shape
    count, capacity = int(checkpoint.read("state")["ring.count"]), starts[-1] + size
    time = max(0, count - capacity)
    while time < count:
        slot = time % capacity
        start = starts[bisect_right(starts, slot) - 1]
        length, arrays = min(start + size - slot, count - time), {}
        for name, x in named(like).items():
            own = read(start)[name.replace("/", ".")][seed_index] if x.size else np.zeros(0)
            arrays[name] = own.reshape(size, envs, *x.shape)[slot - start :][:length]
        yield filled(like, arrays)
        time += length


def _saved_parts(checkpoint: Checkpoint) -> set[str]:
    return {name.partition("/")[0] for name in checkpoint.record["files"]}


def _piece_starts(checkpoint: Checkpoint) -> list[int]:
    parts = _saved_parts(checkpoint)
    return sorted(int(x.removeprefix("replay-")) for x in parts if x.startswith("replay-"))


def _without_rows(state: LoopState) -> LoopState:
    nothing: Any = None
    return state._replace(ring=replace(state.ring, rows=nothing))


def _is_key(x: Any) -> bool:
    return jnp.issubdtype(x.dtype, jax.dtypes.prng_key)


def _plain(tree: Any) -> dict[str, np.ndarray]:
    """Orbax takes no empty arrays, and no slash in a name."""
    arrays = {k: jax.random.key_data(x) if _is_key(x) else x for k, x in named(tree).items()}
    return {name.replace("/", "."): np.array(x) for name, x in arrays.items() if x.size}


def _read(like: Any, arrays: dict[str, Any], origin: str) -> Any:
    wanted = _plain(like)
    for name, tree in _sum_trees(like).items():
        _grow(arrays, name.replace("/", "."), tree)
    arrays = fitted(wanted, arrays, origin, axes=0)

    def leaf(name: str, x: Any) -> Any:
        stored = arrays.get(name.replace("/", "."), x)
        if _is_key(x):
            return jax.random.wrap_key_data(stored, impl=jax.random.key_impl(x))
        return jnp.array(stored, x.dtype)

    return filled(like, {name: leaf(name, x) for name, x in named(like).items()})


def _sum_trees(tree: Any) -> dict[str, SumTree]:
    found = named(tree, is_leaf=lambda part: isinstance(part, SumTree))
    return {name: part for name, part in found.items() if isinstance(part, SumTree)}


def _grow(arrays: dict[str, Any], name: str, like: SumTree) -> None:
    """Make room in stored priorities for a longer ring, whose first rows are the old ones."""
    for index, level in enumerate(like.levels):
        key, seeds = f"{name}.levels.{index}", len(level)
        old = arrays[key] if key in arrays else arrays[f"{name}.levels.{index - 1}"].sum(-1)
        arrays[key] = np.zeros(level.shape, np.float32)
        arrays[key].reshape(seeds, -1)[:, : old[0].size] = old.reshape(seeds, -1)


@partial(jax.jit, static_argnames="size")
def _piece(rows: Row, start: int, size: int) -> Row:
    return jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, start, size, 1), rows)


@partial(jax.jit, donate_argnums=0)
def _put(rows: Row, piece: dict[str, Any], start: int) -> Row:
    def put(name: str, x: Any) -> Any:
        return lax.dynamic_update_slice_in_dim(x, piece[name.replace("/", ".")], start, 1)

    return filled(rows, {name: put(name, x) if x.size else x for name, x in named(rows).items()})
