"""Running normalisation of observations and rewards, which serves every agent.

The ring keeps steps as they were, so an agent always sees them through the newest statistics.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from rljax.envs import EnvSpec, Field
from rljax.envs.goals import has_goals
from rljax.envs.spec import describe, fields
from rljax.errors import UsageError
from rljax.learning import moments, reward_units
from rljax.learning.architecture import is_vector
from rljax.learning.options.agent_options import AgentOptions
from rljax.replay import Ring
from rljax.replay.hindsight import ACHIEVED, DESIRED

# The moments of each normalised leaf of a frame, by its position, and perhaps the "returns".
Statistics = dict[str, dict[str, Array]]


class Normalizer:
    def __init__(self, options: AgentOptions, spec: EnvSpec) -> None:
        self._wanted = options.normalize_observations
        self.scales_rewards = options.normalize_rewards and not options.scales_own_rewards
        self._fields = {
            str(index): field
            for index, (path, field) in enumerate(fields(spec.frame))
            if spec.mask_key not in path and self._applies_to(field)
        }
        paths = {path: str(index) for index, (path, _) in enumerate(fields(spec.frame))}
        pools = getattr(options, "hindsight", False) and has_goals(spec)
        self._goals = [paths[ACHIEVED,], paths[DESIRED,]] if pools else []
        if self._wanted is True and not self._fields:
            raise UsageError(
                f"normalize_observations needs a Box, but {spec.name} shows {describe(spec.frame)}."
            )

    def init(self) -> Statistics:
        own = {name: moments.unseen(self._shape(field)) for name, field in self._fields.items()}
        return own | ({"returns": reward_units.unseen()} if self.scales_rewards else {})

    def updated(self, statistics: Statistics, frame: Any, valid: Array) -> Statistics:
        """With the `valid` frames of a batch added."""
        leaves = jax.tree.leaves(frame)

        def added(name: str) -> dict[str, Array]:
            x, counted = leaves[int(name)], valid
            if name in self._goals:  # hindsight puts one in the other's place, so both count
                x = jnp.stack([leaves[int(goal)] for goal in self._goals])
                counted = jnp.stack([valid, valid])
            return moments.updated(statistics[name], x.astype(jnp.float32), counted)

        return statistics | {name: added(name) for name in self._fields}

    def allowing_for(self, statistics: Statistics, reward: float, gamma: ArrayLike) -> Statistics:
        """With a unit in which that reward at every step is no more than the largest return."""
        if not self.scales_rewards:
            return statistics
        total = abs(reward) / jnp.maximum(1 - gamma, 1e-3)
        return statistics | {
            "returns": jax.tree.map(partial(jnp.maximum, total), statistics["returns"])
        }

    def __call__(self, statistics: Statistics, observation: Any) -> Any:
        leaves, structure = jax.tree.flatten(observation)
        for name, field in self._fields.items():
            standard = moments.standardized(statistics[name], leaves[int(name)])
            if self._wanted == "floats":
                # A bandit's one observation would be all zeros, from which no ReLU ever learns.
                stands_out = moments.any_varies(statistics[name]) | (jnp.abs(standard) > 1)
                standard = jnp.where(stands_out, standard, 1)
            # A network divides bytes by their largest value, which this undoes.
            leaves[int(name)] = field.scale * standard
        return jax.tree.unflatten(structure, leaves)

    def reward_unit(self, statistics: Statistics) -> ArrayLike:
        """What turns an agent's values into the env's units."""
        return reward_units.unit(statistics["returns"]) if self.scales_rewards else 1.0

    def view(self, statistics: Statistics, ring: Ring) -> Ring:
        """The ring as an agent reads it."""
        ring = replace(ring, view=Partial(self, statistics))
        if not self.scales_rewards:
            return ring
        unit = reward_units.unit(statistics["returns"])
        return replace(ring, reward_unit=jnp.where(unit > 0, unit, 1))

    def _applies_to(self, field: Field) -> bool:
        if 0 in field.shape:  # as some of DeepMind Control's parts have
            return False
        if self._wanted is None:
            return is_vector(field)
        if self._wanted == "floats":
            return field.dtype == "float32"
        return self._wanted and not field.counts

    def _shape(self, field: Field) -> tuple[int, ...]:
        """Of its moments. A convolution treats all places alike, so they can share a channel's."""
        if self._wanted != "floats" or is_vector(field):
            return field.shape
        channels = None if field.channel_axis is None else field.channel_axis % len(field.shape)
        return tuple(size if axis == channels else 1 for axis, size in enumerate(field.shape))
