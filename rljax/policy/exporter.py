"""A policy's exported functions, made once."""

import warnings
from collections.abc import Mapping
from typing import Any

from chex import ArrayTree

from rljax.envs import EnvSpec
from rljax.policy.policy_file import Functions, PolicyFile, own_parts
from rljax.policy.stablehlo import Programs


class Exporter:
    """Exports a user's own functions once, for all checkpoints of all runs that share them."""

    def __init__(self, spec: EnvSpec, functions: Functions) -> None:
        self.spec, self._functions = spec, functions
        self._made: list[Programs | None] = []

    def __call__(self, config: Mapping[str, Any], weights: ArrayTree) -> PolicyFile:
        if not self._made:
            self._made.append(self._programs(weights) if own_parts(config) else None)
        return PolicyFile(dict(config), self.spec, weights, self._made[0])

    def _programs(self, weights: ArrayTree) -> Programs | None:
        try:
            return Programs.of(self.spec, weights, *self._functions)
        except Exception as error:  # a callback in the network, say, which must not end the run
            message = f"jax cannot export this policy, so its file needs your code: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            return None
