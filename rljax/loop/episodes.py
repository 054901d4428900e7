"""The returns, lengths and successes of episodes, as the env itself counts them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rljax.envs import Score
from rljax.loop import sums


class Episodes(NamedTuple):
    """Raw return, length and `Score.success`. A length of zero marks a slot with no episode."""

    returns: Array
    lengths: Array
    successes: Array

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(*(jnp.zeros(shape, dtype) for dtype in (jnp.float32, jnp.int32, jnp.int8)))


class Running(NamedTuple):
    """The return and length so far, of each env's present episode."""

    returns: Array
    lengths: Array
    excess: Array  # of rounding, in the returns

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(*(jnp.zeros(shape, dtype) for dtype in (jnp.float32, jnp.int32, jnp.float32)))

    def advance(self, score: Score, first: Array) -> tuple[Running, Episodes]:
        """After one more step: the episodes still running, and those that just ended."""
        returns, excess = sums.add(self.returns, self.excess, score.reward)
        grown = Running(returns, self.lengths + ~first, excess)
        running = jax.tree.map(lambda x: jnp.where(score.over, 0, x), grown)
        returns, lengths = (jnp.where(score.over, x, 0) for x in grown[:2])
        return running, Episodes(returns, lengths, score.success)
