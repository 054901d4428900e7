"""Evaluation on envs of its own."""

import math
import time
from collections.abc import Iterator, Sequence, Sized
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial

import jax
import numpy as np
from chex import ArrayTree
from jax.stages import Compiled
from numpy.typing import ArrayLike

from rljax.envs import EnvFactory
from rljax.envs.success import SUCCEEDED, UNTOLD
from rljax.errors import UsageError
from rljax.loop import Actor, EvaluationLoop, compile_program
from rljax.loop.env_seeds import EVALUATION, SAMPLING, env_seeds
from rljax.loop.pacing import Pace
from rljax.policy.recording import recorded_episodes
from rljax.replay import Row

_MOST_ENVS = 32  # per seed, unless the user says otherwise


@dataclass(frozen=True)
class Evaluation:
    """The episodes that were played. Arrays are `[seeds, episodes]`, and statistics are over all.

    Attributes:
        returns: The env's raw rewards, summed.
        discounted_returns: The same rewards, discounted by the agent's gamma.
        lengths: The agent's steps in the episode.
        capped: Whether the episode reached the step cap.
        successes: Whether the episode succeeded, or None if the env's info never said.
    """

    returns: np.ndarray
    discounted_returns: np.ndarray
    lengths: np.ndarray
    capped: np.ndarray
    successes: np.ndarray | None = None

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        """The standard deviation of the returns."""
        return float(self.returns.std())

    @property
    def min(self) -> float:
        """The lowest return."""
        return float(self.returns.min())

    @property
    def max(self) -> float:
        """The highest return."""
        return float(self.returns.max())

    @property
    def success_rate(self) -> float | None:
        """The share of episodes that succeeded, or None if the env's info never said."""
        return None if self.successes is None else float(self.successes.mean())

    def per_seed(self) -> list[dict[str, float]]:
        """Each seed's statistics, under the names that a run's files use."""
        columns = {
            "eval_return": self.returns.mean(1),
            "eval_std": self.returns.std(1),
            "eval_min": self.returns.min(1),
            "eval_max": self.returns.max(1),
            "eval_discounted_return": self.discounted_returns.mean(1),
            "eval_length": self.lengths.mean(1),
            "eval_capped": self.capped.sum(1),
        }
        if self.successes is not None:
            columns["eval_success_rate"] = self.successes.mean(1)
        return [{k: v[i].item() for k, v in columns.items()} for i in range(len(self.returns))]


class Evaluator:
    """Opens its envs when first called. It keeps them and its program, so a run compiles once."""

    def __init__(
        self,
        seeds: Sequence[int],
        factory: EnvFactory,
        actor: Actor,
        gamma: ArrayLike,
        episodes: int,
        max_steps: int,
        num_envs: int | None = None,
        seed: int = 0,
        greedy: bool = True,
        purpose: int = EVALUATION,
    ) -> None:
        if not greedy:
            actor.check_samples()
        size = factory.backend.size
        most = min(_MOST_ENVS, factory.backend.max_envs // len(seeds))
        own = math.ceil(episodes / math.ceil(episodes / most))
        if size and num_envs not in (None, size // len(seeds)):
            raise UsageError(f"num_envs cannot be chosen for a vector env, which has {size}.")
        num_envs = size // len(seeds) if size else min(num_envs or own, episodes)
        factory.check_size(len(seeds) * num_envs)
        self._open = partial(factory.open, env_seeds(seeds, num_envs, purpose, seed), max_steps)
        self._sampling_seeds = env_seeds(seeds, 1, SAMPLING, seed)
        self._make_loop = partial(
            EvaluationLoop,
            actor,
            np.reshape(gamma, (-1, 1)).astype(np.float32),
            seeds=len(seeds),
            episodes=episodes,
            sampling_seeds=None if greedy else self._sampling_seeds,
        )
        self._max_steps, self._stack = max_steps, ExitStack()
        self._programs: dict[Actor, Compiled] = {}
        self.pace, self.compile_seconds = Pace(), 0.0

    @cached_property
    def _loop(self) -> EvaluationLoop:
        return self._make_loop(self._stack.enter_context(closing(self._open())))

    @cached_property
    def _random_loop(self) -> EvaluationLoop:
        actor = Actor.random(self._loop.envs.spec)
        return replace(self._loop, actor=actor, sampling_seeds=self._sampling_seeds)

    def __call__(
        self, weights: ArrayTree, interruptions: Sized = (), step: int = 0
    ) -> Evaluation | None:
        """Play fresh episodes. Gives up, and returns None, once there are `interruptions`."""
        return self._play(self._loop, weights, interruptions, step)

    def recorded(self, weights: ArrayTree) -> Iterator[Row]:
        """The rows of each episode, for an evaluator of one seed."""
        return recorded_episodes(self._loop, weights, self._max_steps)

    def at_random(self, interruptions: Sized = (), step: int = 0) -> Evaluation | None:
        """The same, with random actions."""
        return self._play(self._random_loop, (), interruptions, step)

    def _play(
        self, loop: EvaluationLoop, weights: ArrayTree, interruptions: Sized, step: int
    ) -> Evaluation | None:
        envs = loop.envs
        state = loop.init(envs.reset(step))
        if loop.actor not in self._programs:
            started = time.perf_counter()
            program = compile_program(loop.run, state, weights, np.int32(0))
            self._programs[loop.actor] = program.result()
            self.compile_seconds += time.perf_counter() - started
        weights, finished = jax.device_put(weights), False
        while not finished:
            if interruptions:
                return None
            with self.pace.chunk(2**20) as length:
                state, done = self._programs[loop.actor](state, weights, np.int32(length))
                finished = bool(done)
            envs.raise_error(state.handle)
        (returns, lengths, told), discounted = jax.tree.map(np.array, state.results)
        successes = told == SUCCEEDED if (told != UNTOLD).any() else None
        return Evaluation(returns, discounted, lengths, lengths >= self._max_steps, successes)

    def close(self) -> None:
        self._stack.close()
