"""Minibatches from the rollout that has just been played."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import ArrayTree, PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.replay.ring import Ring
from rljax.replay.samplers import Bonus, Cadence, Plan, Sampler, Transform
from rljax.replay.sequences import sequences_at
from rljax.replay.transitions import Transition, later_steps, transitions_at


class Rollout(NamedTuple):
    """A rollout's steps without their frames. Arrays are `[time, env]`.

    Attributes:
        reward: Each step's, with any intrinsic reward.
        terminated: Whether it terminated its episode.
        last: Whether it was its episode's last, for that or any other reason.
        valid: False for the step that only resets an env.
        extras: What the agent noted when it acted.
        next_extras: What it noted at the observation that the step reached.
    """

    reward: Array
    terminated: Array
    last: Array
    valid: Array
    extras: Any
    next_extras: Any


@dataclass(frozen=True)
class Rollouts(Sampler):
    """Shuffled passes over each rollout. What the agent prepares is `[time, env]`.

    A minibatch is `[sequence_length, sequences]`, flattened.

    Attributes:
        cadence: When a round is due.
        capacity: The rows of each env that the ring keeps.
        rounds_per_plan: The rounds over which a rollout's updates are spread.
        length: Steps of each env in a rollout.
        epochs: Passes over it.
        sequence_length: Successive steps that stay together.
        sequences: How many such runs are in a minibatch.
        later_steps: The length of each transition's `later`, or 0 for none.
        transform: Changes each minibatch.
        recalls: Whether a minibatch is instead sequence after sequence, and `Recalled`.
    """

    cadence: Cadence
    capacity: int
    length: int
    epochs: int
    sequence_length: int
    sequences: int
    later_steps: int
    transform: Transform
    rounds_per_plan: int = 1
    recalls: bool = False

    @property
    def batch_size(self) -> int:
        """The steps in each update."""
        return self.sequences * self.sequence_length

    def choose(
        self, state: None, ring: Ring, bonus: Bonus | None, hyper: Hyper, key: PRNGKey
    ) -> tuple[Rollout, Array]:
        time, env = jnp.broadcast_arrays(
            self._start(hyper) + jnp.arange(self.length)[:, None], jnp.arange(ring.num_envs)[None]
        )
        reached = ring.at(time + 1, env)
        rollout = Rollout(
            reward=reached.reward + bonus(time, env, ~reached.first) if bonus else reached.reward,
            terminated=reached.terminated,
            # An episode ends in the row before a first one. The rollout's last row is cut anyway.
            last=jnp.roll(reached.first, -1, 0),
            valid=~reached.first,
            extras=ring.at(time, env).extras,
            next_extras=reached.extras,
        )
        return rollout, self._order(ring.num_envs, key)

    def read(
        self, ring: Ring, plan: Plan, update: ArrayLike, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, ArrayTree]:
        start, length = self._start(hyper), self.sequence_length
        piece, env = jnp.divmod(
            plan.chosen[hyper.round % self.rounds_per_plan, update], ring.num_envs
        )
        if self.recalls:
            batch = sequences_at(ring, start + piece * length, env, length, 0, 1, hyper.gamma)
        else:
            time = start + piece[None] * length + jnp.arange(length)[:, None]
            batch = transitions_at(ring, time.ravel(), jnp.tile(env, length), 1, hyper.gamma)
        if self.later_steps:
            batch = batch._replace(later=later_steps(ring, batch.index, self.later_steps))
        changed = self.transform(batch, hyper, key)
        if changed.reward is not batch.reward:
            raise UsageError(
                "A transform replaces batch.reward, but this agent's returns are computed before "
                "it runs. Use reward_scale, or a term with a reward."
            )
        time, env = batch.index.T
        return changed, jax.tree.map(lambda x: x[time - start, env], plan.prepared)

    def _start(self, hyper: Hyper) -> Array:
        """The time at which this round's rollout starts."""
        return hyper.round // self.rounds_per_plan * self.length

    def _order(self, envs: int, key: PRNGKey) -> Array:
        """Each update's sequences. Indices are shuffled, not frames, which would all be copied."""
        shape = self.rounds_per_plan, self.cadence.updates, self.sequences
        count = self.length // self.sequence_length * envs
        if self.sequences == count:  # one minibatch holds them all
            return jnp.broadcast_to(jnp.arange(count, dtype=jnp.int32), shape)
        order = jax.vmap(lambda key: jax.random.permutation(key, count))(
            jax.random.split(key, self.epochs)
        )
        return order[:, : math.prod(shape) // self.epochs].reshape(shape).astype(jnp.int32)
