"""A user's own loss. Its parameters name the inputs that it wants and the options that it has."""

from collections.abc import Collection, Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array
from pydantic import Field, create_model

from rljax.errors import UsageError, did_you_mean
from rljax.options import Integer, Options, Real
from rljax.references import imported, reference, signature_of

_KINDS: dict[str, Any] = {"bool": bool, "int": Integer, "float": Real, "str": str}


class CustomLoss:
    """`inputs` are what the agent can pass, and `agent_options` the options that it has."""

    def __init__(self, loss: Any, inputs: Collection[str], agent_options: Collection[str]) -> None:
        self.label, self._function = reference(loss), imported(loss, "loss")
        if not callable(self._function):
            raise UsageError(f"The loss {self.label} should be a function.")
        self.wanted: set[str] = set()  # of the inputs and the agent's options
        self._own: dict[str, Any] = {}
        for name, parameter in signature_of(self._function).parameters.items():
            has_default = parameter.default is not parameter.empty
            if parameter.kind is parameter.VAR_KEYWORD:
                self.wanted |= set(inputs)
            elif name in inputs or (name in agent_options and not has_default):
                self.wanted.add(name)
            elif name in agent_options:
                raise UsageError(
                    f"{self.label} gives a default to {name}, which is the agent's option. "
                    "Drop the default to get the agent's value, or rename it."
                )
            elif not has_default:
                raise UsageError(
                    f"{self.label} asks for {name!r}, which is neither an input nor an option with "
                    f"a default.{did_you_mean(name, inputs)}"
                )
            elif (kind := _kind(parameter.annotation, parameter.default)) is not None:
                about = f"{parameter.default!r} unless set."
                self._own[name] = kind, Field(parameter.default, description=about)

    def options(self) -> type[Options]:
        return create_model(self.label, __base__=Options, **self._own)

    def __call__(self, offered: Mapping[str, Any]) -> tuple[Any, dict[str, Array]]:
        """The loss, and the metrics that it may also have returned."""
        result = self._function(**{name: offered[name] for name in (*self.wanted, *self._own)})
        return loss_and_metrics(self.label, result)


def loss_and_metrics(label: str, result: Any) -> tuple[Any, dict[str, Array]]:
    if not isinstance(result, tuple):
        return result, {}
    if len(result) != 2 or not isinstance(result[1], Mapping):
        raise UsageError(f"{label} should return a loss, or a loss and a dict of metrics.")
    return result[0], dict(result[1])


def checked(label: str, what: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    """`value` as float32, if it has one of those `shapes`."""
    found = jnp.shape(value) if isinstance(value, Array | float | int) else type(value).__name__
    if found not in shapes:
        raise UsageError(
            f"{label} should return {what} with one value per sample, of shape "
            f"{shapes[0]}, not {found}. The agent weighs and averages them."
        )
    return jnp.asarray(value, jnp.float32)


def _kind(annotation: Any, default: Any) -> Any:
    """The type of an option, or None for a parameter that a config file could not hold."""
    if isinstance(default, tuple | list):
        item = _kind(None, default[0]) if default else Real
        return item and tuple[item, ...]  # type: ignore[valid-type]
    if default is None:
        words = str(annotation).replace("'", " ").replace("[", " ").replace("]", " ").split()
        return next((_KINDS[word] for word in words if word in _KINDS), Real) | None
    own = _KINDS.get(type(default).__name__)
    return own and (Real if annotation in (float, "float") else own)
