"""Runs of successive steps for a recurrent network, as in R2D2 (Kapturowski et al., 2019)."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.hyper import Hyper
from rljax.replay.frames import Recalled
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring
from rljax.replay.samplers import Plan, Transitions
from rljax.replay.transitions import Transition, steps_taken, transitions_at

MEMORY = "memory"  # among a row's extras: what the actor had before it saw the row
_SHARE_OF_WORST = 0.9  # in a sequence's priority, of which the rest is the mean


@dataclass(frozen=True)
class Sequences(Transitions):
    """A batch is sequence after sequence of transitions, which may cross the ends of episodes.

    Attributes:
        length: Transitions in a sequence.
        burn_in: Steps before them, which only bring the stored memory up to date.
    """

    length: int = field(kw_only=True)
    burn_in: int = field(kw_only=True)

    @property
    def span(self) -> int:
        """The rows after its first that a sample needs."""
        return self.burn_in + self.length - 1 + self.n_step

    @property
    def draws(self) -> int:
        """The samples in a round."""
        return super().draws // self.length

    def _gather(
        self, state: Priorities | None, ring: Ring, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, ArrayLike]:
        start, env, weight = self._draw(state, ring, hyper, key)
        shape = self.length, self.burn_in, self.n_step
        batch = sequences_at(ring, start, env, *shape, hyper.gamma, hyper.n_step)
        weight = jnp.repeat(jnp.broadcast_to(weight, start.shape), self.length)
        return self._with_later(ring, batch._replace(weight=batch.weight * weight)), hyper.n_step

    def scored(
        self, state: Priorities | None, ring: Ring, plan: Plan, priority: Array, hyper: Hyper
    ) -> Priorities | None:
        if state is None:
            return None
        batch: Transition = plan.chosen
        real = batch.weight.reshape(-1, self.length) > 0
        each = jnp.where(real, jnp.abs(priority).reshape(real.shape), 0)
        mean = each.sum(1) / jnp.maximum(real.sum(1), 1)
        priority = _SHARE_OF_WORST * each.max(1) + (1 - _SHARE_OF_WORST) * mean
        start = batch.index[:: self.length].at[:, 0].add(-batch.observation.position[:, 0])
        return self._prioritized(state, ring, start, priority, hyper)


def sequences_at(
    ring: Ring,
    start: Array,
    env: Array,
    length: int,
    burn_in: int,
    n_step: int,
    gamma: ArrayLike,
    cut_after: ArrayLike | None = None,
) -> Transition:
    """The `length` transitions that follow `burn_in` steps from each `start`, as one flat batch.

    Their observations are `Recalled`. The last three arguments are as in `transitions_at`.
    """

    def sequence(start: Array, env: Array) -> Transition:
        time = start + jnp.arange(burn_in + length + n_step)
        envs = jnp.full_like(time, env)
        learned = slice(burn_in, burn_in + length)
        batch = transitions_at(ring, time[learned], envs[learned], n_step, gamma, 1.0, cut_after)
        position = batch.index[:, 0] - start
        steps = steps_taken(ring, batch.index[:, 0], envs[learned], n_step, cut_after)
        memory = ring.at(start, env).extras[MEMORY]

        def recalled(rows: slice, position: Array) -> Recalled:
            seen, first = ring.observation(time[rows], envs[rows]), ring.at(time[rows], env).first
            return Recalled(memory, seen, first, position, burn_in)

        return batch._replace(
            observation=recalled(slice(learned.stop), position),
            next_observation=recalled(slice(None), position + steps),
        )

    batch = jax.vmap(sequence)(start, env)
    rest = batch._replace(observation=None, next_observation=None)
    rest = jax.tree.map(lambda x: x.reshape(len(start) * length, *x.shape[2:]), rest)
    return rest._replace(observation=batch.observation, next_observation=batch.next_observation)
