"""The value of each episode's first state, beside the discounted return that followed."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rljax.envs import TimeStep


class FirstValues(NamedTuple):
    """Each is `[env, 3]`, so that a step costs two operations."""

    running: Array  # of the present episode: the first value, the return so far, and the discount
    ended: Array | np.ndarray  # sums since the last logged row: first values, returns, and episodes

    @classmethod
    def zeros(cls, envs: int) -> Self:
        return cls(*jnp.zeros((2, envs, 3), jnp.float32))

    def advance(self, timestep: TimeStep, value: Array, gamma: ArrayLike) -> FirstValues:
        """`value` is that of the step's observation, which also completes a truncated return."""
        first_value, total, discount = self.running.T
        total, discount = total + discount * timestep.reward, discount * gamma
        followed = total + jnp.where(timestep.terminated, 0, discount * value)
        ones, over = jnp.ones_like(value), timestep.terminated | timestep.truncated
        running = jnp.where(
            timestep.first[:, None],
            jnp.stack([value, jnp.zeros_like(value), ones], 1),
            jnp.stack([first_value, total, discount], 1),
        )
        ended = jnp.where(over[:, None], jnp.stack([first_value, followed, ones], 1), 0)
        return FirstValues(running, self.ended + ended)
