"""Running normalisation of observations, which serves every agent.

The ring keeps frames as they were, so an agent always sees them through the newest moments.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rljax.envs import EnvSpec
from rljax.envs.spec import describe, fields
from rljax.errors import UsageError
from rljax.learning import moments
from rljax.learning.architecture import is_vector
from rljax.learning.options.agent_options import AgentOptions

Statistics = dict[str, moments.Moments]  # by the position of each normalised leaf of a frame


class Normalizer:
    def __init__(self, options: AgentOptions, spec: EnvSpec) -> None:
        wanted = options.normalize_observations
        self._fields = {
            str(index): field
            for index, (path, field) in enumerate(fields(spec.frame))
            if spec.mask_key not in path
            and (is_vector(field) if wanted is None else wanted and not field.counts)
        }
        if wanted and not self._fields:
            raise UsageError(
                f"normalize_observations needs a Box, but {spec.name} shows {describe(spec.frame)}."
            )

    def init(self) -> Statistics:
        return {name: moments.unseen(field.shape) for name, field in self._fields.items()}

    def updated(self, statistics: Statistics, frame: Any, valid: Array) -> Statistics:
        leaves = jax.tree.leaves(frame)
        return {
            name: moments.updated(own, leaves[int(name)].astype(jnp.float32), valid)
            for name, own in statistics.items()
        }

    def __call__(self, statistics: Statistics, observation: Any) -> Any:
        leaves, structure = jax.tree.flatten(observation)
        for name, own in statistics.items():
            # A network divides bytes by their largest value, which this undoes.
            leaves[int(name)] = self._fields[name].scale * moments.standardized(
                own, leaves[int(name)]
            )
        return jax.tree.unflatten(structure, leaves)
