"""What a field of an agent's options can say of itself, in its `Annotated` type."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, PlainSerializer, WrapValidator

from rljax.learning.options.schedules import Schedule, Spelled, is_code
from rljax.references import reference


class Mark(Enum):
    DEFINING = auto()  # its default makes this the algorithm as it was first published
    SCHEDULED = auto()  # it may follow a schedule, and is read from `Hyper`
    TRACED = auto()  # it shapes neither arrays nor timing, so it may also differ between seeds


DEFINING = Mark.DEFINING


@dataclass(frozen=True)
class Unused:
    """`reason(options, name)` ends "NAME has no effect ...", or is None while it has one."""

    reason: Callable[[Any, str], str | None]


def unused(reason: str, when: Callable[[Any], object]) -> Unused:
    return Unused(lambda options, _: reason if when(options) else None)


def needs(switch: str, state: str = "on") -> Unused:
    return unused(f"unless {switch} is {state}", lambda options: not getattr(options, switch))


def of_loss(*inputs: str) -> Unused:
    """It shapes only the standard loss and these `inputs`, which a user's loss may ignore."""
    inputs = "standard", *inputs

    def reason(options: Any, name: str) -> str | None:
        loss = options.custom_loss()
        if loss is None or loss.wanted & {name, *inputs}:
            return None
        return f"with a loss that asks neither for it nor for {' or '.join(inputs)}"

    return Unused(reason)


@cache
def marks_of(options: type[BaseModel]) -> dict[str, list[Mark | Unused]]:
    """Each field's. One that a subclass declares again keeps those that it had."""
    found: dict[str, list[Mark | Unused]] = {name: [] for name in options.model_fields}
    for base in reversed(options.__mro__):
        for name, field in base.model_fields.items() if issubclass(base, BaseModel) else ():
            found[name] += [x for x in field.metadata if isinstance(x, Mark | Unused)]
    return {name: list(dict.fromkeys(marks)) for name, marks in found.items()}


def _number_or_schedule(value: Any, as_number: Callable[[Any], Any]) -> Any:
    if is_code(value):
        return value
    if isinstance(value, str) and ("(" in value or ")" in value):
        return str(Spelled.parse(value))
    return as_number(value)


def _stored(value: Any) -> Any:
    return reference(value) if callable(value) else value


if TYPE_CHECKING:
    type Scheduled[T] = T | Schedule
    type Traced[T] = T | Schedule
else:  # pydantic would not see a field's marks inside a `type` alias
    T = TypeVar("T")
    Scheduled = Annotated[
        T, WrapValidator(_number_or_schedule), PlainSerializer(_stored), Mark.SCHEDULED
    ]
    Traced = Annotated[Scheduled[T], Mark.TRACED]
