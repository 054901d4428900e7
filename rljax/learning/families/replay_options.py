"""The options and timing that replay agents share."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

import jax
from chex import PRNGKey
from jax import Array
from pydantic import Field

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.architecture import has_convolutions, is_convolved
from rljax.learning.custom.custom_transform import chained
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.options.marks import DEFINING, Scheduled
from rljax.learning.state import Task
from rljax.options import Count, Real, SmallCount, Whole
from rljax.replay import Cadence, Transition, Transitions, random_shift

Steps = Annotated[Count, Field(le=1_000)]
Shift = Annotated[Whole, Field(le=64)]


class ReplayOptions(AgentOptions):
    """The options of an agent that learns from replay."""

    sized_by = "buffer_size"

    batch_size: SmallCount = 128
    """Transitions in each gradient step."""
    buffer_size: Annotated[Count, Field(ge=2)] = 100_000
    """Env steps that replay keeps, per seed."""
    learning_starts: Whole = 1_000
    """Env steps of uniformly random actions before the first gradient step."""
    n_step: Annotated[Scheduled[Steps], DEFINING] = 1
    """Rewards that a target sums before it bootstraps."""
    steps_per_update: Annotated[Real, Field(ge=0.001, le=1e6)] = 1.0
    """Env steps per gradient step, whatever num_envs is. May be below 1."""
    random_shift: Annotated[Shift, DEFINING] = 0
    """Move each picture that is learned from by up to so many pixels."""

    def sampler(self, task: Task, updates: int = 1) -> Transitions:
        """Uniform replay for `task`, with so many `updates` in each round."""
        n_step = int(self.extremes("n_step", task)[1])
        rows, needed = math.ceil(self.buffer_size / task.row_steps), task.spec.stack + n_step
        if rows < needed:
            raise UsageError(
                f"buffer_size {self.buffer_size:,} cannot hold a transition of each of "
                f"{task.row_steps} envs. With n_step {n_step} and frame_stack "
                f"{task.spec.stack} it should be at least {needed * task.row_steps:,}."
            )
        start = max(math.ceil(self.learning_starts / task.row_steps), n_step)
        return Transitions(
            Cadence(start, self.updates_per_row(task) / updates, updates),
            capacity=rows,
            batch_size=self.batch_size,
            n_step=n_step,
            later_steps=self.most_later_steps(task),
            transform=chained([*self.transforms, *self._shifts(task)]),
        )

    def _shifts(self, task: Task) -> list[Callable[..., Transition]]:
        """The transform for `random_shift`, if there is one."""
        if not self.random_shift:
            return []
        if not has_convolutions(task.spec):
            raise UsageError(f"random_shift has no effect on {task.spec.name}, without pictures.")

        def moved(observation: Any, key: PRNGKey) -> Any:
            def one(field: Any, stacks: Array) -> Array:
                if not is_convolved(field):
                    return stacks
                return random_shift(key, stacks, self.random_shift, field.channel_axis == -1)

            return jax.tree.map(one, task.spec.frame, observation)

        return [lambda batch, key: batch.map_observations(moved, key)]

    def updates_per_row(self, task: Task) -> Fraction:
        """The gradient steps that one step of all envs of `task` makes due."""
        return task.row_steps / Fraction(self.steps_per_update).limit_denominator(1_000)

    def warming_up(self, task: Task, hyper: Hyper) -> Array:
        """Whether to act at random at the step of `hyper`. On a warm `task`, never."""
        return hyper.step < (0 if task.warm else self.learning_starts)
