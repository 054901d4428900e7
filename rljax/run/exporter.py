"""A policy's exported functions, made once."""

import warnings
from typing import Any

from rljax.envs import Source
from rljax.loop import Actor
from rljax.run.policy import perceiver
from rljax.run.policy_file import Programs


class Exporter:
    """Exports a policy's functions once, for all checkpoints of all runs that share them."""

    def __init__(self, source: Source, actor: Actor) -> None:
        self.spec, self._functions = source.spec, (perceiver(source.perception), actor)
        self._made: list[Programs | None] = []

    def __call__(self, weights: Any) -> Programs | None:
        if not self._made:
            try:
                self._made.append(Programs.of(self.spec, weights, *self._functions))
            except Exception as error:  # a callback in the network, say, which must not end the run
                self._made.append(None)
                warnings.warn(
                    f"jax cannot export this policy: {error}", RuntimeWarning, stacklevel=2
                )
        return self._made[0]
