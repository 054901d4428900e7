"""Where an agent's batches come from, and when. Here, from replay."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import ArrayTree, PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.hyper import Hyper
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring
from rljax.replay.transitions import (
    Transition,
    discounted_sum,
    draw_uniform,
    later_steps,
    steps_taken,
    transitions_at,
)
from rljax.streams import Purpose, key_for

# (time, env, valid) -> the intrinsic reward of each step from there. All are `[time, batch]`.
Bonus = Callable[[Array, Array, Array], Array]
Transform = Callable[[Transition, Hyper, PRNGKey], Transition]

_LEAST_PRIORITY = 1e-6  # so that a transition which fits today can still be drawn later


class Cadence(NamedTuple):
    """When to learn: once each env has `rows` stored, `(rows - start) * rate` rounds are due.

    Attributes:
        start: The rows of each env that are stored before any round is due.
        rate: Rounds for each row after that.
        updates: Gradient steps in one round.
    """

    start: int
    rate: Fraction
    updates: int


class Plan(NamedTuple):
    """What a round's batches are read from.

    Attributes:
        chosen: The sampler's note of what each update gets.
        prepared: What the agent's `prepare` gave.
    """

    chosen: Any
    prepared: ArrayTree


class Sampler(ABC):
    """Chooses experience from the ring, and deals it out in batches.

    Its `cadence` says when a round is due, and its `capacity` how many rows of each env the ring
    keeps. One choice serves `rounds_per_plan` rounds.
    """

    cadence: Cadence
    capacity: int
    rounds_per_plan: int = 1

    def init(self, ring: Ring) -> Any:
        """The sampler's own state for an empty `ring`, such as priorities."""
        return None

    def stored(self, state: Any, ring: Ring) -> Any:
        """That `state`, after a row has been added to `ring`."""
        return state

    @abstractmethod
    def choose(
        self, state: Any, ring: Ring, bonus: Bonus | None, hyper: Hyper, key: PRNGKey
    ) -> tuple[Any, Any]:
        """The experience that the agent's `prepare` gets, and the plan's `chosen`.

        Args:
            state: The sampler's own.
            ring: The stored steps.
            bonus: Gives the intrinsic rewards to add, if there are any.
            hyper: The traced options.
            key: A random key.
        """

    def read(
        self, ring: Ring, plan: Plan, update: ArrayLike, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, ArrayTree]:
        """One update's batch, and its share of what was prepared.

        Args:
            ring: The stored steps.
            plan: Unless this is overridden, it holds the round's transitions as one long batch.
            update: Which of the round's updates this is, from 0.
            hyper: The traced options.
            key: A random key.
        """
        updates = self.cadence.updates
        return jax.tree.map(
            lambda x: x.reshape(updates, len(x) // updates, *x.shape[1:])[update], tuple(plan)
        )

    def scored(self, state: Any, ring: Ring, plan: Plan, priority: Array, hyper: Hyper) -> Any:
        """The sampler's state after a round.

        Args:
            state: That before it.
            ring: The stored steps.
            plan: The round's.
            priority: How badly each sample fitted, `[update, batch]`.
            hyper: The traced options.
        """
        return state


@dataclass(frozen=True)
class Transitions(Sampler):
    """n-step transitions from replay. A round's are read at once, so one pass gives all targets.

    Attributes:
        cadence: When a round is due.
        capacity: The rows of each env that replay keeps.
        batch_size: Transitions in each update.
        n_step: The most that `hyper.n_step` ever is.
        later_steps: The length of each transition's `later`, or 0 for none.
        transform: Changes the transitions, before any target is computed.
        priority_beta: Gives the importance weights' exponent, or is None to draw uniformly.
    """

    cadence: Cadence
    capacity: int
    batch_size: int
    n_step: int
    later_steps: int
    transform: Transform
    priority_beta: Callable[[Hyper], Array] | None = None

    @property
    def span(self) -> int:
        """The rows after its first that a sample needs."""
        return self.n_step

    @property
    def draws(self) -> int:
        """The samples in a round."""
        return self.cadence.updates * self.batch_size

    def init(self, ring: Ring) -> Any:
        return Priorities.empty(ring.capacity, ring.num_envs) if self.priority_beta else None

    def stored(self, state: Any, ring: Ring) -> Any:
        return state and state.admit(ring, self.span)

    def choose(
        self, state: Any, ring: Ring, bonus: Bonus | None, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, Transition]:
        batch, cut_after = self._gather(state, ring, hyper, key)
        if bonus:
            intrinsic = self._summed(bonus, ring, batch, cut_after, hyper)
            batch = batch._replace(reward=batch.reward + intrinsic)
        batch = self.transform(batch, hyper, key_for(Purpose.TRANSFORMS, key))
        return batch, batch

    def scored(self, state: Any, ring: Ring, plan: Plan, priority: Array, hyper: Hyper) -> Any:
        return state and self._prioritized(state, ring, plan.chosen.index, priority, hyper)

    def _gather(
        self, state: Any, ring: Ring, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, ArrayLike]:
        """The round's transitions, and the most steps that each may have."""
        time, env, weight = self._draw(state, ring, hyper, key)
        return self._at(ring, time, env, weight, hyper.n_step, hyper), hyper.n_step

    def _draw(
        self, priorities: Any, ring: Ring, hyper: Hyper, key: PRNGKey
    ) -> tuple[Array, Array, ArrayLike]:
        """Each sample's time, env and weight."""
        if self.priority_beta:
            return priorities.draw(ring, key, self.draws, self.priority_beta(hyper))
        return *draw_uniform(ring, key, self.draws, self.span), 1.0

    def _at(
        self, ring: Ring, time: Array, env: Array, weight: Any, cut_after: Any, hyper: Hyper
    ) -> Transition:
        batch = transitions_at(ring, time, env, self.n_step, hyper.gamma, weight, cut_after)
        return self._with_later(ring, batch)

    def _with_later(self, ring: Ring, batch: Transition) -> Transition:
        if not self.later_steps:
            return batch
        return batch._replace(later=later_steps(ring, batch.index, self.later_steps))

    def _prioritized(
        self, priorities: Priorities, ring: Ring, index: Array, priority: Array, hyper: Hyper
    ) -> Priorities:
        priority = jnp.abs(priority).ravel() + _LEAST_PRIORITY
        return priorities.update(ring, index, priority, self.span, hyper.priority_alpha)

    def _summed(
        self, bonus: Bonus, ring: Ring, batch: Transition, cut_after: ArrayLike, hyper: Hyper
    ) -> Array:
        """The intrinsic rewards of each transition's steps, discounted like the env's."""
        ahead, (time, env) = jnp.arange(self.n_step)[:, None], batch.index.T
        steps = steps_taken(ring, time, env, self.n_step, cut_after)
        taken = ahead < steps[None]
        time, env = jnp.broadcast_arrays(
            jnp.where(taken, time[None] + ahead, time[None]), env[None]
        )
        rewards = bonus(time, env, taken & (batch.weight > 0)[None])
        return discounted_sum(rewards, steps, hyper.gamma)


class LatestSteps(Sampler):
    """Each env's newest step, as soon as it has been taken."""

    cadence = Cadence(start=1, rate=Fraction(1), updates=1)
    capacity = 2

    def choose(
        self, state: None, ring: Ring, bonus: Bonus | None, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, Transition]:
        env = jnp.arange(ring.num_envs)
        batch = transitions_at(ring, jnp.full_like(env, hyper.round), env, 1, hyper.gamma)
        return batch, batch
