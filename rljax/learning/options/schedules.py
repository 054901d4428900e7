"""Options that change over a run, as functions of its env steps."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rljax.errors import UsageError
from rljax.references import imported, reference

Schedule = str | Callable[[Array], ArrayLike]

# The value at the share `x` of the way from `start` to `end`.
_SHAPES: dict[str, Callable[[float, float, Array], Array]] = {
    "linear": lambda start, end, x: start * (1 - x) + end * x,
    "cosine": lambda start, end, x: _SHAPES["linear"](start, end, (1 - jnp.cos(jnp.pi * x)) / 2),
    "exponential": lambda start, end, x: start * (end / start) ** x,
}
_POINTS = 4_097  # at which a function of the user's is tried
_FORM = (
    "should be as in linear(START, END), which spans the run, or have STEPS and PERIOD next. "
    "There are also cosine and exponential. Within brackets, put it in quotes"
)


class Spelled(NamedTuple):
    """A schedule as text gives it: from `start` to `end` in `steps`, and again each `period`."""

    shape: str
    start: float
    end: float
    steps: int | None = None
    period: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(rf"\s*({'|'.join(_SHAPES)})\s*\((.*)\)\s*", text.lower())
        if not found:
            raise ValueError(_FORM)
        if re.search(r"\d,\d", found[2]) and ", " in found[2]:
            raise ValueError(
                "should have _ for thousands, . for decimals, and a space after commas"
            )
        try:
            start, end, *counts = map(float, found[2].split(","))
        except ValueError:
            raise ValueError(_FORM) from None
        if len(counts) > 2 or not math.isfinite(start + end):
            raise ValueError(_FORM)
        if not all(1 <= x <= 2e9 and x.is_integer() for x in counts) or counts != sorted(counts):
            raise ValueError("should have whole STEPS from 1 to 2e9, and a PERIOD no shorter")
        if found[1] == "exponential" and min(start, end) <= 0:
            raise ValueError("should stay above 0 if it is exponential")
        return cls(found[1], start, end, *map(int, counts))

    def __str__(self) -> str:
        numbers = (str(x).removesuffix(".0") for x in self[1:] if x is not None)
        return f"{self.shape}({', '.join(numbers)})"

    def at(self, step: ArrayLike, total_steps: int) -> Array:
        if self.period:
            step = step - self.period * restarts(step, self.period, total_steps)
        share = jnp.minimum(step / (self.steps or total_steps), 1.0)
        return _SHAPES[self.shape](self.start, self.end, share)


def restarts(step: ArrayLike, period: int, total_steps: int) -> Array:
    """How many there have been. There is none with less than a whole period of the run left."""
    return jnp.minimum(jnp.asarray(step) // period, max(total_steps // period - 1, 0))


def is_code(schedule: Any) -> bool:
    """Whether it is a function of the user's, or the `module:name` of one."""
    return callable(schedule) or (isinstance(schedule, str) and ":" in schedule)


def value_at(schedule: Schedule, step: ArrayLike, total_steps: int) -> Array:
    if not is_code(schedule):
        return Spelled.parse(str(schedule)).at(step, total_steps)
    function = imported(schedule, "schedule")
    value = function(step) if callable(function) else None
    if not isinstance(value, Array | float | int) or jnp.ndim(value):
        raise UsageError(f"The schedule {reference(schedule)} should turn a step into one number.")
    return jnp.asarray(value, jnp.float32)


def extremes(schedule: Schedule, total_steps: int) -> tuple[float, float]:
    """Its lowest and highest values."""
    if not is_code(schedule):
        _, start, end, *_ = Spelled.parse(str(schedule))
        return min(start, end), max(start, end)
    steps = np.linspace(0, total_steps, _POINTS).astype(np.int32)
    with jax.ensure_compile_time_eval():
        values = np.asarray(jax.vmap(lambda step: value_at(schedule, step, total_steps))(steps))
    return float(values.min()), float(values.max())
