"""The options and timing that replay agents share."""

import math
from fractions import Fraction
from typing import Annotated, Any

import jax
from jax import Array
from pydantic import Field

from rljax.errors import UsageError
from rljax.learning.agent import Cadence, Task
from rljax.learning.agent_options import AgentOptions
from rljax.options import Count, Real, SmallCount, Whole
from rljax.replay import Ring, Transition, sample_uniform


class ReplayOptions(AgentOptions):
    sized_by = "buffer_size"

    batch_size: SmallCount = 128
    """Transitions in each gradient step."""
    buffer_size: Annotated[Count, Field(ge=2)] = 100_000
    """Env steps that replay keeps, per seed."""
    learning_starts: Whole = 1_000
    """Env steps of uniformly random actions before the first gradient step."""
    n_step: Annotated[Count, Field(le=1_000)] = 1
    """Rewards that a target sums before it bootstraps."""
    steps_per_update: Annotated[Real, Field(ge=0.001, le=1e6)] = 1.0
    """Env steps per gradient step, whatever num_envs is. May be below 1."""

    def capacity(self, task: Task) -> int:
        rows, needed = math.ceil(self.buffer_size / task.row_steps), task.spec.stack + self.n_step
        if rows < needed:
            raise UsageError(
                f"buffer_size {self.buffer_size:,} cannot hold a transition of each of "
                f"{task.row_steps} envs. With n_step {self.n_step} and frame_stack "
                f"{task.spec.stack} it should be at least {needed * task.row_steps:,}."
            )
        return rows

    def cadence(self, task: Task, most_per_round: int = 1) -> Cadence:
        """A round is the largest even share of one step's updates, up to `most_per_round`."""
        per_step = task.row_steps / Fraction(self.steps_per_update).limit_denominator(1_000)
        due = max(1, math.floor(per_step))
        updates = max(n for n in range(1, most_per_round + 1) if due % n == 0)
        start = max(math.ceil(self.learning_starts / task.row_steps), self.n_step)
        return Cadence(start, per_step / updates, updates)

    def warming_up(self, task: Task, step: Array) -> Array:
        """Whether to act at random. Weights that have learned already act from the first step."""
        return step < (0 if task.warm else self.learning_starts)

    def sample(self, ring: Ring, key: Array, batches: int = 1) -> Transition:
        return sample_uniform(ring, key, batches * self.batch_size, self.n_step, self.gamma)

    def published(self) -> dict[str, Any]:
        return super().published() | {"n_step": 1, "layer_norm": False}


def split_batches(tree: Any, count: int) -> Any:
    """One large batch as `count` of them, along a new first axis."""
    return jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), tree)
