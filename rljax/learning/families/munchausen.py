"""The options of Munchausen's targets (Vieillard et al., 2020), for DQN and IQN."""

from collections.abc import Mapping
from typing import Annotated, Any

import jax.numpy as jnp

from rljax.hyper import Hyper
from rljax.learning.families.q_replay import ReplayQ
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss, unused
from rljax.learning.state import Task
from rljax.options import Positive, Proportion
from rljax.replay import Transition, legal_actions

_SOFT = unused("with munchausen, whose target chooses no action", lambda o: o.munchausen)


class MunchausenOptions(ReplayQ):
    """The options of Q-learning from replay whose targets can be Munchausen's."""

    double: Annotated[bool, _SOFT] = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    munchausen: Annotated[bool, DEFINING, of_loss()] = False
    """Add the action's scaled log-probability to a soft target (Vieillard et al., 2020)."""
    munchausen_alpha: Annotated[Traced[Proportion], of_loss(), needs("munchausen")] = 0.9
    """Weight of that log-probability."""
    munchausen_temperature: Annotated[Traced[Positive], of_loss(), needs("munchausen")] = 0.03
    """Temperature of the policy and of the soft maximum in that target."""
    munchausen_online: Annotated[bool, DEFINING, of_loss(), needs("munchausen")] = False
    """Take that log-probability from the online network, which saves a pass of the target."""

    def munchausen_arguments(self, batch: Transition, hyper: Hyper) -> dict[str, Any]:
        """Those that a Munchausen loss takes for `batch` at `hyper`, besides values."""
        return {
            "legal": legal_actions(batch.observation),
            "alpha": hyper.munchausen_alpha,
            "temperature": jnp.maximum(hyper.munchausen_temperature, 1e-12),  # if it fades out
        }

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Munchausen's log-probability is clipped at -1, and no entropy passes 20 nats."""
        bonus = self.extremes("munchausen_alpha", task)[1]
        bonus += 20 * self.extremes("munchausen_temperature", task)[1]
        return super().unearned_value(task, horizon, metrics) + self.munchausen * horizon * bonus
