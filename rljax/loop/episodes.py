"""The returns and lengths of episodes, as the env itself counts them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rljax.envs import Score
from rljax.loop import sums


class Episodes(NamedTuple):
    """Raw return and length. A length of zero marks a slot that holds no episode."""

    returns: Array
    lengths: Array

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.int32))


class Running(NamedTuple):
    """The same so far, of each env's present episode."""

    returns: Array
    lengths: Array
    excess: Array  # of rounding, in the returns

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(*Episodes.zeros(*shape), jnp.zeros(shape, jnp.float32))

    def advance(self, score: Score, first: Array) -> tuple[Running, Episodes]:
        """After one more step: the episodes still running, and those that just ended."""
        returns, excess = sums.add(self.returns, self.excess, score.reward)
        grown = Running(returns, self.lengths + ~first, excess)
        running = jax.tree.map(lambda x: jnp.where(score.over, 0, x), grown)
        return running, Episodes(*(jnp.where(score.over, x, 0) for x in grown[:2]))
