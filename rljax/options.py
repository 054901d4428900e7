"""Validated, frozen groups of options, and the kinds of value that they hold."""

import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rljax.errors import UsageError, did_you_mean


def _number(value: Any) -> Any:
    """Read `1e6` and `1_000_000` alike, from a flag or a file, and refuse `true` as a number."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str):
        with suppress(ValueError):
            number = float(value)
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return value


_NUMBER = BeforeValidator(_number)
_INT32_LIMIT = 2_000_000_000

Integer = Annotated[int, _NUMBER]
Whole = Annotated[int, Field(ge=0, le=_INT32_LIMIT), _NUMBER]
Count = Annotated[int, Field(ge=1, le=_INT32_LIMIT), _NUMBER]
SmallCount = Annotated[int, Field(ge=1, le=65_536), _NUMBER]
Real = Annotated[float, _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Proportion = Annotated[float, Field(ge=0, le=1), _NUMBER]
Share = Annotated[float, Field(gt=0, le=1), _NUMBER]


class Options(BaseModel):
    """Options that remember which of them the user gave. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **given: Any) -> None:
        refuse_unknown(given, self.names(given), type(self).__name__)
        try:
            super().__init__(**given)
        except ValidationError as error:
            # A file or a flag reads `none` as None, but some options take the word.
            words = {str(x["loc"][0]): "none" for x in error.errors() if _wants_text(x)}
            with suppress(ValidationError):
                return super().__init__(**given | words)
            fault = error.errors()[0]
            rule = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            rule = rule.replace("a valid tuple", "a list").partition(", unable to")[0].rstrip(".")
            found = "" if fault["type"] == "missing" else f" {reprlib.repr(fault['input'])}"
            raise UsageError(f"Bad {fault['loc'][0]}{found}: {rule}.") from None

    @classmethod
    def names(cls, given: Mapping[str, Any]) -> list[str]:
        """The options that there are, which may depend on those given.

        Args:
            given: The options that were set, by name.
        """
        return list(cls.model_fields)

    def given(self) -> dict[str, Any]:
        """The options that were set, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}


def _wants_text(fault: Mapping[str, Any]) -> bool:
    of_option = len(fault["loc"]) == 1 and fault["input"] is None
    return of_option and fault["type"] in ("string_type", "literal_error")


def refuse_unknown(names: Iterable[str], known: Iterable[str], owner: str) -> None:
    """Raise for the first of `names` that is not known, naming the nearest one that is."""
    for name in names:
        if name not in known:
            raise UsageError(f"{owner} has no option {name!r}.{did_you_mean(name, known)}")
