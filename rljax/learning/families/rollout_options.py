"""The options and timing of agents that learn from fresh rollouts."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from rljax.errors import UsageError
from rljax.learning.agent import Cadence, Task
from rljax.learning.agent_options import AgentOptions
from rljax.options import Count, SmallCount
from rljax.replay import Ring, Row


class RolloutOptions(AgentOptions):
    sized_by = "rollout_steps"
    loss_inputs = (*AgentOptions.loss_inputs, "returns")

    rollout_steps: SmallCount = 32
    """Steps of each env in a rollout."""
    num_epochs: SmallCount = 2
    """Passes over each rollout."""
    num_minibatches: SmallCount = 32
    """Gradient steps in each pass."""
    batch_size: Count | None = None
    """Steps in each minibatch, in place of num_minibatches. What is left over sits a pass out."""
    overlap: bool = False
    """Spread a rollout's updates over the next one, so that the envs never wait for them."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"overlap": False}

    def idle(self) -> dict[str, str]:
        return super().idle() | (
            {"num_minibatches": "beside batch_size"} if self.batch_size else {}
        )

    def schedule(self, task: Task, sequence: int = 1) -> "Schedule":
        """When and in what pieces to learn. A minibatch holds runs of `sequence` steps."""
        length, steps = self.rollout_steps, self.rollout_steps * task.num_envs
        rollout = f"a rollout: rollout_steps {length} x num_envs {task.num_envs} = {steps} steps"
        if self.batch_size is None and steps % self.num_minibatches:
            raise UsageError(f"num_minibatches {self.num_minibatches} should divide {rollout}.")
        size = self.batch_size or steps // self.num_minibatches
        if size > steps:
            raise UsageError(f"batch_size {size} is larger than {rollout}.")
        if length % sequence or size % sequence:
            raise UsageError(
                f"sequence_length {sequence} should divide both rollout_steps {length} and the "
                f"{size} steps of a minibatch."
            )
        updates = self.num_epochs * (steps // size)
        rounds = math.gcd(updates, length) if self.overlap else 1
        if self.overlap and rounds == 1:
            raise UsageError(
                f"overlap cannot spread {updates} updates evenly over rollout_steps {length}. "
                "Give the two a common factor, or turn overlap off."
            )
        return Schedule(
            task, length, sequence, self.num_epochs, (rounds, updates // rounds, size // sequence)
        )


class Schedule(NamedTuple):
    task: Task
    length: int
    sequence: int
    epochs: int
    shape: tuple[int, int, int]  # a rollout's rounds, a round's updates, and an update's sequences

    @property
    def cadence(self) -> Cadence:
        """A rollout is finished one row after its last action. Its first round is due no sooner."""
        rounds, updates, _ = self.shape
        return Cadence(self.length if rounds > 1 else 1, Fraction(rounds, self.length), updates)

    @property
    def capacity(self) -> int:
        return self.cadence.start + self.length + self.task.spec.stack - 1

    def locate(self, round: Array) -> tuple[Array, Any]:
        """The time at which this round's rollout starts, and which of its rounds this is."""
        rounds = self.shape[0]
        return round // rounds * self.length, round % rounds if rounds > 1 else 0

    def rows(self, ring: Ring, start: Array) -> tuple[Row, Row, Array]:
        """The rows that steps left and reached, `[time, env]`, and which steps end an episode."""
        time, env = start + jnp.arange(self.length)[:, None], jnp.arange(self.task.num_envs)[None]
        later = ring.at(time + 1, env)
        # An episode ends in the row before a first one. The rollout's last row is cut anyway.
        return ring.at(time, env), later, jnp.roll(later.first, -1, 0)

    def order(self, key: Array) -> Array:
        """Each update's sequences. Indices are shuffled, not frames, which would all be copied."""
        count = self.length // self.sequence * self.task.num_envs
        used = math.prod(self.shape) // self.epochs
        if self.shape[-1] == count:  # one minibatch holds them all
            return jnp.broadcast_to(jnp.arange(count, dtype=jnp.int32), self.shape)
        order = jax.vmap(lambda key: jax.random.permutation(key, count))(
            jax.random.split(key, self.epochs)
        )
        return order[:, :used].reshape(self.shape).astype(jnp.int32)

    def steps(self, sequences: Array) -> tuple[Array, Array]:
        """The offsets in the rollout and the envs of a minibatch, with its time axis flattened."""
        piece, env = jnp.divmod(sequences, self.task.num_envs)
        offset = piece[None] * self.sequence + jnp.arange(self.sequence)[:, None]
        return offset.ravel(), jnp.tile(env, self.sequence)


def at_first_round(part: Any, fresh: Callable[[], Any], kept: Any) -> Any:
    """`fresh()` in a rollout's first round, and what that round kept in the others."""
    return fresh() if isinstance(part, int) else lax.cond(part == 0, fresh, lambda: kept)
