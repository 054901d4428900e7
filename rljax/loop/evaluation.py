"""Greedy play, in which each env finishes a fixed number of episodes.

Taking the first episodes to finish instead would favour short ones.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rljax.envs import Envs, Handle
from rljax.loop.acting import Actor
from rljax.loop.episodes import Episodes
from rljax.loop.seeds import empty_stacks, observe, send
from rljax.replay import FrameStack


class EvaluationState(NamedTuple):
    handle: Handle
    stacks: FrameStack
    memory: Array
    running: Episodes  # [seed, env], like the next two
    discounted: Array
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

    def init(self, handle: Handle) -> EvaluationState:
        """All zeros, made by NumPy so that there is nothing to compile."""

        def zeros() -> tuple:
            stacks = empty_stacks(self.envs, self.seeds)
            running = Episodes.zeros(*stacks.age.shape)
            results = Episodes.zeros(self.seeds, self.episodes)
            memory = jnp.zeros((*stacks.age.shape, self.actor.memory_size), jnp.float32)
            return stacks, memory, running, *running, (results, results.returns)

        shapes = jax.eval_shape(zeros)
        return EvaluationState(handle, *jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))

    def run(
        self, state: EvaluationState, weights: Any, length: Array
    ) -> tuple[EvaluationState, Array]:
        """Take up to `length` steps, and say whether all episodes have been played."""
        per_seed = state.played.shape[1]

        def finished(state: EvaluationState) -> Array:
            return (state.results[0].lengths > 0).all()

        def step(carry: tuple[Array, EvaluationState]) -> tuple[Array, EvaluationState]:
            count, state = carry
            handle, stacks, timestep, score = observe(self.envs, state.handle, state.stacks)
            act = jax.vmap(self.actor.act)
            action, _, memory = act(weights, state.memory, stacks.frames, timestep.first)
            handle = send(self.envs, handle, action)
            discounted = state.discounted + self.gamma**state.running.lengths * score.reward
            running, ended = state.running.advance(score, timestep.first)
            # A slot past the last episode drops what is written to it.
            slot = jnp.where(
                score.over, state.played * per_seed + jnp.arange(per_seed)[None], self.episodes
            )
            index = jnp.arange(self.seeds)[:, None], slot
            results = jax.tree.map(
                lambda all, new: all.at[index].set(new, mode="drop"),
                state.results,
                (ended, discounted),
            )
            discounted, played = jnp.where(score.over, 0, discounted), state.played + score.over
            state = EvaluationState(handle, stacks, memory, running, discounted, played, results)
            return count + 1, state

        _, state = lax.while_loop(
            lambda carry: (carry[0] < length) & ~finished(carry[1]), step, (jnp.int32(0), state)
        )
        return state, finished(state)
