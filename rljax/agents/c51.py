"""Categorical DQN (Bellemare et al., 2017), and Rainbow (Hessel et al., 2018)."""

from collections.abc import Mapping
from typing import Annotated, Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.errors import UsageError
from rljax.learning.agent import Task
from rljax.learning.families.q_replay import ReplayQ
from rljax.learning.objective import Bound
from rljax.networks import CategoricalHead
from rljax.options import Count, Real
from rljax.replay import Transition


class C51(ReplayQ):
    """DQN that learns each action's distribution of returns, on evenly spaced atoms."""

    name = "c51"

    num_atoms: Annotated[Count, Field(ge=2, le=4_096)] = 51
    """Returns that the distribution can take."""
    v_min: Real = -10.0
    """The lowest of them. Discounted returns beyond the range count as its ends."""
    v_max: Real = 10.0
    """The highest of them."""

    @property
    def atoms(self) -> Array:
        return jnp.asarray(np.linspace(self.v_min, self.v_max, self.num_atoms), jnp.float32)

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Values begin in the middle of the atoms."""
        return abs(self.v_min + self.v_max) / 2

    def head(self, num_actions: int) -> CategoricalHead:
        if self.v_min >= self.v_max:
            raise UsageError(f"v_min {self.v_min} should be below v_max {self.v_max}.")
        return CategoricalHead(num_actions, self.dueling, self.noise, self.num_atoms)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return losses.categorical_mean(self.atoms, network(observation))

    def standard_loss(
        self, online: Bound, batch: Transition, targets: Any
    ) -> tuple[Array, Array, Array]:
        logits = online(batch.observation)
        loss = losses.c51(
            logits=logits,
            atoms=self.atoms,
            next_logits=targets[0],
            next_online_logits=targets[1],
            **batch.outcome(),
        )
        return loss, loss, losses.categorical_mean(self.atoms, logits)


class Rainbow(C51):
    """C51 with double Q-learning, dueling, priorities, noisy layers and n-step returns."""

    name = "rainbow"

    def published(self) -> dict[str, Any]:
        on = dict.fromkeys(("double", "dueling", "prioritized", "noisy"), True)
        return super().published() | on | {"n_step": 3}
