"""Play without learning, in which each env finishes a fixed number of episodes.

Taking the first episodes to finish instead would favour short ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rljax.envs import Envs, Handle
from rljax.loop.acting import Actor
from rljax.loop.episodes import Episodes, Running
from rljax.loop.seeds import empty_stacks, observe, send
from rljax.replay import FrameStack, Row, legal_actions


class EvaluationState(NamedTuple):
    handle: Handle
    steps: Array
    stacks: FrameStack
    memory: Array
    running: Running  # [seed, env], like the next two
    discounted: Running
    played: Array
    results: tuple[Episodes, Array]  # [seed, episode]: as above, and the discounted returns


@dataclass(frozen=True)
class EvaluationLoop:
    """Plays `episodes` for each of `seeds`. Of n envs, env i plays episodes i, i + n, and so on."""

    actor: Actor
    gamma: Any  # one number, or each seed's as a column
    envs: Envs
    seeds: int
    episodes: int
    sampling_seeds: Sequence[int] | None = None  # one for each seed, or None to act greedily

    def init(self, handle: Handle) -> EvaluationState:
        """All zeros, made by NumPy so that there is nothing to compile."""

        def zeros() -> tuple:
            stacks = empty_stacks(self.envs, self.seeds)
            running = Running.zeros(*stacks.age.shape)
            results = Episodes.zeros(self.seeds, self.episodes)
            memory = jnp.zeros((*stacks.age.shape, self.actor.memory_size), jnp.float32)
            played, steps = running.lengths, jnp.int32(0)
            return steps, stacks, memory, running, running, played, (results, results.returns)

        shapes = jax.eval_shape(zeros)
        return EvaluationState(handle, *jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))

    def run(
        self, state: EvaluationState, weights: Any, length: Array
    ) -> tuple[EvaluationState, Array]:
        """Take up to `length` steps, and say whether all episodes have been played."""
        end = state.steps + length

        def finished(state: EvaluationState) -> Array:
            return (state.results[0].lengths > 0).all()

        def step(state: EvaluationState) -> EvaluationState:
            return self._step(weights, state)[0]

        state = lax.while_loop(lambda state: (state.steps < end) & ~finished(state), step, state)
        return state, finished(state)

    def record(
        self, length: int, state: EvaluationState, weights: Any
    ) -> tuple[EvaluationState, Row]:
        """Take `length` steps, and keep them as the envs have them, `[step, seed, env]`."""
        return lax.scan(lambda state, _: self._step(weights, state), state, length=length)

    def _step(self, weights: Any, state: EvaluationState) -> tuple[EvaluationState, Row]:
        handle, stacks, timestep, score = observe(self.envs, state.handle, state.stacks)
        action, _, memory = jax.vmap(self.actor.act)(
            weights, state.memory, stacks.frames, timestep.first, self._keys(state.steps)
        )
        sent = jax.vmap(self.envs.spec.actions.to_env)(action)
        taken = self.envs.simulators.taken(handle.token, sent.reshape(-1, *sent.shape[2:]))
        handle = send(self.envs, handle, action)
        running, ended = state.running.advance(score, timestep.first)
        worth = score._replace(reward=self.gamma**state.running.lengths * score.reward)
        discounted, ended_discounted = state.discounted.advance(worth, timestep.first)
        per_seed = state.played.shape[1]
        # A slot past the last episode drops what is written to it.
        slot = jnp.where(
            score.over, state.played * per_seed + jnp.arange(per_seed)[None], self.episodes
        )
        index = jnp.arange(self.seeds)[:, None], slot
        results = jax.tree.map(
            lambda all, new: all.at[index].set(new, mode="drop"),
            state.results,
            (ended, ended_discounted.returns),
        )
        played = state.played + score.over
        taken = taken.reshape(sent.shape)
        legal = jax.vmap(legal_actions)(stacks.frames)
        row = Row(score.observation, stacks.age, score.reward, timestep.terminated, taken, legal)
        state = EvaluationState(
            handle, state.steps + 1, stacks, memory, running, discounted, played, results
        )
        return state, row

    def _keys(self, step: Array) -> Array | None:
        if self.sampling_seeds is None:
            return None
        seeds = np.array(self.sampling_seeds, np.uint32)
        return jax.vmap(lambda seed: jax.random.fold_in(jax.random.key(seed), step))(seeds)
