"""Where a JAX env keeps its time limit."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

_NAMES = (
    "max_steps_in_episode",  # gymnax
    "max_timesteps",  # Craftax
    "max_episode_steps",
    "max_episode_length",
    "max_steps_per_episode",
    "max_num_steps",
    "max_time_steps",
    "max_steps",
    "episode_length",
    "time_limit",
    "horizon",
)


class LimitField(NamedTuple):
    name: str
    value: Any  # a whole number, which an env may rely on being a float
    in_params: bool  # or else an attribute of the env

    def __str__(self) -> str:
        return f"params.{self.name}" if self.in_params else f"its attribute {self.name}"

    def set_to(self, steps: int, env: Any, params: Any) -> tuple[Any, Any]:
        """The env and its parameters, one of them a copy with that limit."""
        change = {self.name: 0 * self.value + steps}
        if self.in_params:
            return env, with_parameters(params, change)
        env = copy.copy(env)
        vars(env).update(change)
        return env, params

    def decides(self, flags: Callable[[Any, Any], Any], env: Any, params: Any) -> bool:
        """Whether `flags(env, params)` depends on it. What has no effect is not in a program."""

        def program(steps: int) -> str:
            return jax.jit(lambda: flags(*self.set_to(steps, env, params))).lower().as_text()

        return program(int(self.value)) != program(int(self.value) + 1)


def limit_fields(env: Any, params: Any) -> Iterator[LimitField]:
    """Those that are named like a time limit, the likeliest first."""
    # A wrapper that passes attributes through cannot be copied.
    attributes = {} if hasattr(type(env), "__getattr__") else getattr(env, "__dict__", {})
    for in_params, values in (True, parameters(params)), (False, attributes):
        for name in _NAMES:
            value = np.asarray(values.get(name))
            kinds = "iuf" if "step" in name else "iu"  # other floats may be seconds
            if value.shape == () and value.dtype.kind in kinds and 1 <= value < 2**31 - 1:
                yield LimitField(name, values[name], in_params)


def parameters(params: Any) -> dict[str, Any]:
    """Of a dataclass, a named tuple or a dict."""
    if dataclasses.is_dataclass(params):
        return {field.name: getattr(params, field.name) for field in dataclasses.fields(params)}
    if isinstance(params, Mapping):
        return dict(params)
    return params._asdict() if hasattr(params, "_asdict") else {}


def with_parameters(params: Any, changes: Mapping[str, Any]) -> Any:
    if isinstance(params, Mapping):
        return {**params, **changes}
    if hasattr(params, "_replace"):
        return params._replace(**changes)
    return dataclasses.replace(params, **changes)
