"""The options and timing that replay agents share."""

import math
from collections.abc import Callable
from dataclasses import replace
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
from rljax.learning.options.marks import DEFINING, Scheduled, Traced, needs
from rljax.learning.state import Task
from rljax.options import Count, Proportion, Real, SmallCount, Whole
from rljax.replay import Cadence, Transition, Transitions, random_shift
from rljax.replay.hindsight import Hindsight

Steps = Annotated[Count, Field(le=1_000)]
Shift = Annotated[Whole, Field(le=64)]


class ReplayOptions(AgentOptions):
    """The options of an agent that learns from replay."""

    sized_by = "buffer_size"

    batch_size: SmallCount = 128
    """Transitions in each gradient step."""
    buffer_size: Annotated[Count, Field(ge=2)] = 100_000
    """Env steps that replay keeps, per seed, besides as many as a dataset has."""
    learning_starts: Whole = 1_000
    """Env steps of uniformly random actions before the first gradient step. A dataset's count."""
    n_step: Annotated[Scheduled[Steps], DEFINING] = 1
    """Rewards that a target sums before it bootstraps."""
    steps_per_update: Annotated[Real, Field(ge=0.001, le=1e6)] = 1.0
    """Env steps per gradient step, whatever num_envs is. May be below 1."""
    random_shift: Annotated[Shift, DEFINING] = 0
    """Move each picture that is learned from by up to so many pixels."""
    hindsight: Annotated[bool, DEFINING] = False
    """Also learn as if a goal that an episode achieved later had been the one desired."""
    hindsight_share: Annotated[Traced[Proportion], needs("hindsight")] = 0.8
    """The share of each batch that gets such a goal."""

    def sampler(self, task: Task, updates: int = 1) -> Transitions:
        """Replay for `task`, with so many `updates` in each round."""
        rows = math.ceil(self.buffer_size / task.row_steps)
        sampler = Transitions(
            Cadence(0, self.updates_per_row(task) / updates, updates),
            capacity=rows + task.data_rows,
            batch_size=self.batch_size,
            n_step=int(self.extremes("n_step", task)[1]),
            later_steps=self.most_later_steps(task),
            transform=chained([*self.transforms, *self._shifts(task)]),
        )
        sampler = self._specialized(sampler, task)
        if rows < (needed := task.spec.stack + sampler.span):
            raise UsageError(
                f"buffer_size {self.buffer_size:,} cannot hold a transition of each of "
                f"{task.row_steps} envs. With n_step {sampler.n_step} and frame_stack "
                f"{task.spec.stack} it should be at least {needed * task.row_steps:,}."
            )
        start = max(math.ceil(self.learning_starts / task.row_steps), sampler.span)
        return replace(sampler, cadence=sampler.cadence._replace(start=start))

    def _specialized(self, sampler: Transitions, task: Task) -> Transitions:
        return Hindsight(**vars(sampler), goals=task.goals) if self.hindsight else sampler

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
        random_steps = max(0, self.learning_starts - task.data_rows * task.row_steps)
        return hyper.step < (0 if task.warm else random_steps)
