"""The returns and lengths of episodes, as the env itself counts them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rljax.envs import Score


class Episodes(NamedTuple):
    """Raw return and length. A length of zero marks a slot that holds no episode."""

    returns: Array
    lengths: Array

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.int32))

    def advance(self, score: Score, first: Array) -> tuple["Episodes", "Episodes"]:
        """After one more step: the episodes still running, and those that just ended."""
        grown = Episodes(self.returns + score.reward, self.lengths + ~first)
        running = jax.tree.map(lambda x: jnp.where(score.over, 0, x), grown)
        return running, jax.tree.map(lambda x: jnp.where(score.over, x, 0), grown)
