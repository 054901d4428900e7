"""A dataset's rows go into the ring, a few megabytes at a time, before the first step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rljax.datasets.dataset import Dataset
from rljax.envs import EnvFactory, TimeStep
from rljax.envs.batch import shaped
from rljax.loop.compiling import compile_program
from rljax.loop.training_loop import LoopState, TrainingLoop, ring_axes
from rljax.memory import tree_bytes
from rljax.replay import Masked, Ring, Row
from rljax.replay.flat_data import places
from rljax.trees import concatenated, part_of

_PIECE_BYTES = 2**21


@dataclass(frozen=True)
class Prefill:
    loop: TrainingLoop
    factory: EnvFactory
    dataset: Dataset

    def __call__(self, state: LoopState) -> LoopState:
        """`state` is that before any step, and is given up."""
        noted = compile_program(self._noted, state, donate=True)
        write = jax.jit(self._write, donate_argnums=0)
        for piece in self._pieces():
            state = jax.block_until_ready(write(state, *piece))
        return noted.result()(state)

    def _pieces(self) -> Iterator[tuple[Row, np.ndarray, np.ndarray]]:
        """Rows with their times and envs. All have one size, as the last row may repeat."""
        dataset, example = self.dataset, self.dataset.example
        starts, envs, _ = places(dataset.episode_rows, self.loop.task.num_envs)
        ends = dataset.episode_rows.cumsum()
        size = min(ends[-1], math.ceil(_PIECE_BYTES / tree_bytes(example)))
        waiting, done, read = [], 0, 0
        for part in dataset.rows(size):
            waiting.append(jax.tree.map(lambda x, like: x.astype(like.dtype), part, example))
            read += len(part.age)
            if read - done < size and read < ends[-1]:
                continue
            rows, offset = concatenated(waiting), done
            while read - done >= size or done < read == ends[-1]:
                index = np.arange(done, done + size).clip(max=read - 1)
                piece, episode = (
                    part_of(rows, index - offset),
                    np.searchsorted(ends, index, "right"),
                )
                yield piece, starts[episode] + piece.age, envs[episode]
                done += size
            waiting = [part_of(rows, np.s_[done - offset :])]

    def _write(self, state: LoopState, rows: Row, time: Array, env: Array) -> LoopState:
        """Each seed gets the same rows, as the loop would have stored them."""
        spec, preprocess = self.factory.spec, self.factory.preprocessing
        masks = rows.extras if self.dataset.needs_masks else None
        if not self.dataset.preprocessed:
            keys = None
            if preprocess.noisy:
                place = time * self.loop.task.num_envs + env
                keys = jax.vmap(partial(jax.random.fold_in, jax.random.key(0)))(place)
            frame = jax.vmap(preprocess)(rows.frame, masks, keys)
        elif masks is not None:
            frame = Masked(rows.frame, spec.actions.legal(masks))  # type: ignore[union-attr]
        else:
            frame = rows.frame
        reward, action = (
            shaped(rows.reward, self.factory.options),
            spec.actions.from_env(rows.action),
        )
        stored = state.ring.rows
        written = jax.tree.map(
            lambda all, new: all.at[:, time, env].set(new.reshape(1, len(time), *all.shape[3:])),
            stored._replace(extras=()),
            Row(frame, rows.age, reward, rows.terminated, action),
        )
        return state._replace(ring=replace(state.ring, rows=written._replace(extras=stored.extras)))

    def _noted(self, state: LoopState) -> LoopState:
        """The statistics and the sampler take in each row, as if it had just been played."""
        loop, ring, envs = self.loop, state.ring, jnp.arange(self.loop.task.num_envs)
        at = jax.vmap(Ring.at, (ring_axes(ring), None, None))
        stored = jax.vmap(loop.agent.sampler.stored, (0, ring_axes(ring)))
        changing = "sampler", "moments", "reward_sums", "reward_range"

        def note(time: Array, own: dict) -> dict:
            row, now = at(ring, time, envs), state._replace(**own)
            step = TimeStep(row.frame, row.reward, row.terminated, row.terminated, row.first)
            now = loop.noted(now, step, acted_on=~at(ring, time + 1, envs).first)
            now = now._replace(sampler=stored(now.sampler, replace(ring, count=time + 1)))
            return {name: getattr(now, name) for name in changing}

        own = {name: getattr(state, name) for name in changing}
        own = lax.fori_loop(0, loop.task.data_rows, note, own)
        return state._replace(**own, ring=replace(ring, count=jnp.int32(loop.task.data_rows)))
