"""The numbers that may vary within a run, or between its seeds."""

from dataclasses import dataclass
from typing import Any

import jax
from jax import Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Hyper:
    """One seed's traced and scheduled options at one moment, as in `hyper.gamma`.

    Attributes:
        step: Env steps so far.
        round: Rounds of learning so far.
        values: Each such option's value by name: a scalar, or None where it is unset.
    """

    step: Array
    round: Array
    values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("values", ()):
            raise AttributeError(f"{name} is not a Traced option, so read it from the options.")
        return self.values[name]
