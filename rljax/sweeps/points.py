"""The `sweep` section of a sweep file, and the settings at each of its points."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from rljax.errors import UsageError
from rljax.options import Count, Integer, Options, Real, Share, SmallCount, Whole

MAX_TRIALS = 100_000
MAX_SEARCHED = 10_000  # each proposal weighs all earlier trials


def _as_options(kind: type[Options]) -> BeforeValidator:
    """So that a nested section's mistakes are named like any other."""
    return BeforeValidator(lambda x: kind(**spelled(x)) if isinstance(x, dict) else x)


def spelled(settings: dict[Any, Any]) -> dict[str, Any]:
    """Keys may have hyphens, as flags do."""
    result = {str(key).replace("-", "_"): value for key, value in settings.items()}
    if len(result) < len(settings):
        raise UsageError(f"An option is set twice among {', '.join(map(str, settings))}.")
    return result


class Interpolate(Options):
    increments: Whole | Annotated[list[Whole], Field(min_length=1)]
    spacing: Literal["even", "doubling"] = "even"
    settings: Annotated[dict[str, tuple[Any, Any]], Field(min_length=1)]
    curriculum: bool = False

    def steps(self) -> range | list[int]:
        n = self.increments
        if isinstance(n, list):
            if self.spacing != "even" or n != sorted(set(n)):
                raise UsageError("A list of increments should rise, and takes no spacing.")
            return n
        if self.spacing == "even":
            return range(n + 1)
        return sorted({0, n, *(2**power for power in range(n.bit_length()))})


class Range(Options):
    low: Integer | Real
    high: Integer | Real
    log: bool = False


def _searched(settings: Any) -> Any:
    """Each is a list of choices, or a `Range`."""

    def checked(name: str, values: Any) -> Any:
        if name in ("seed", "num_seeds", "name"):
            raise ValueError(f"{name} cannot be searched")
        if isinstance(values, list | tuple) and values:
            return list(values)
        if not isinstance(values, dict):
            raise ValueError(f"{name} should be a list, or a range such as {{low: 1, high: 2}}")
        span = Range(**values)
        if span.low >= span.high or (span.log and span.low <= 0):
            raise ValueError(f"{name} should have a low below its high, and above 0 with log")
        return span

    is_mapping = isinstance(settings, dict)
    return {k: checked(k, x) for k, x in spelled(settings).items()} if is_mapping else settings


class Search(Options):
    trials: Annotated[Count, Field(le=MAX_SEARCHED)]
    settings: Annotated[dict[str, Any], Field(min_length=1), BeforeValidator(_searched)]
    batch: Count | None = None
    keep: Share = 0.25
    final_seeds: SmallCount = 5
    seed: Whole = 0

    @property
    def batch_size(self) -> int:
        """Each batch compiles anew, but Optuna learns only between them."""
        return self.batch or min(max(math.ceil(self.trials / 3), 8), 32)


class Sweep(Options):
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    interpolate: Annotated[Interpolate | None, _as_options(Interpolate)] = None
    search: Annotated[Search | None, _as_options(Search)] = None
    split_seeds: bool = False


class Point(NamedTuple):
    grid: dict[str, Any]
    increment: int | None


def points(sweep: Sweep) -> Iterator[Point]:
    """Each combination of the grid, at each increment in turn."""
    grid, line = spelled(sweep.grid), sweep.interpolate
    steps = line.steps() if line else [None]
    count = len(steps) * math.prod(map(len, grid.values()))
    if count > MAX_TRIALS:
        raise UsageError(f"This sweep has {count:,} trials, over the limit of {MAX_TRIALS:,}.")
    if both := grid.keys() & spelled(line.settings if line else {}):
        raise UsageError(f"{min(both)} is both in the grid and interpolated.")
    for values in product(*grid.values()):
        yield from (Point(dict(zip(grid, values, strict=True)), step) for step in steps)


def interpolated(line: Interpolate, step: int, is_whole: Callable[..., bool]) -> dict:
    """`is_whole(name, *ends)` says whether an option takes integers."""
    last = line.increments if isinstance(line.increments, int) else line.increments[-1]
    share = Fraction(step, last or 1)
    return {
        name: _between(name, a, b, share, is_whole)
        for name, (a, b) in spelled(line.settings).items()
    }


class _Ends(Options):
    ends: tuple[Real, Real]


def _between(name: str, a: Any, b: Any, share: Fraction, is_whole: Callable[..., bool]) -> Any:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        return [_between(name, x, y, share, is_whole) for x, y in zip(a, b, strict=True)]
    try:
        start, end = (Fraction(str(x)) for x in _Ends(ends=(a, b)).ends)
    except UsageError:
        raise UsageError(f"Cannot interpolate {name} from {a!r} to {b!r}: not numbers.") from None
    value = start + (end - start) * share
    return math.floor(value + Fraction(1, 2)) if is_whole(name, a, b) else float(value)
