"""Options whose numbers may differ between seeds, or follow a schedule."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.options import schedules
from rljax.learning.options.marks import Mark, marks_of
from rljax.learning.options.schedules import Schedule
from rljax.learning.state import Task
from rljax.options import Options


class VaryingOptions(Options):
    """Gives the values of its `Traced` and `Scheduled` fields at any step."""

    @classmethod
    def marked(cls, mark: Mark) -> list[str]:
        """The fields that have `mark`."""
        return [name for name, marks in marks_of(cls).items() if mark in marks]

    def schedules(self) -> dict[str, Schedule]:
        """The options that follow a schedule."""
        values = {name: getattr(self, name) for name in self.marked(Mark.SCHEDULED)}
        return {name: x for name, x in values.items() if not isinstance(x, int | float | None)}

    def traced_values(self) -> dict[str, float]:
        """The constant numbers that may differ between the seeds of one program."""
        values = {name: getattr(self, name) for name in self.marked(Mark.TRACED)}
        return {name: x for name, x in values.items() if isinstance(x, int | float)}

    def hyper(self, task: Task, step: Array, round: Array, traced: Mapping[str, Any]) -> Hyper:
        """The options on `task` at that `step` and `round`, for a seed with those `traced` ones."""
        values = {name: getattr(self, name) for name in self.marked(Mark.SCHEDULED)} | dict(traced)
        for name, schedule in self.schedules().items():
            values[name] = schedules.value_at(schedule, step, task.total_steps)
            if self._is_whole(name):
                values[name] = jnp.round(values[name]).astype(jnp.int32).clip(min=1)
        return Hyper(step, round, values)

    def extremes(self, name: str, task: Task) -> tuple[Any, Any]:
        """The lowest and the highest that the option `name` is in a run on `task`."""
        value = getattr(self, name)
        if name not in self.schedules():
            return value, value
        low, high = schedules.extremes(value, task.total_steps)
        return (round(low, 0), round(high, 0)) if self._is_whole(name) else (low, high)

    def final(self, name: str, task: Task) -> float:
        """What the option `name` is at the end of a run on `task`."""
        if name not in self.schedules():
            return getattr(self, name)
        return float(schedules.value_at(getattr(self, name), task.total_steps, task.total_steps))

    def _is_whole(self, name: str) -> bool:
        return type(self).model_fields[name].annotation is int

    def check_schedules(self, task: Task) -> None:
        """Refuse one that leaves its option's range in a run on `task`."""
        for name in {"step", "round", "values"}.intersection(self.marked(Mark.SCHEDULED)):
            raise UsageError(f"`hyper` has a {name} of its own. Rename your option.")
        for name in self.schedules():
            for value in self.extremes(name, task):
                if value != 0 or self._is_whole(name):  # any rate or weight may fade out
                    type(self)(**self.given() | {name: value})
