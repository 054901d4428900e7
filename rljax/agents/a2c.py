"""The simpler policy-gradient agents, which are PPO with other settings."""

from typing import Annotated

from rljax.agents.ppo import PPO
from rljax.learning.options.marks import DEFINING, Traced
from rljax.options import Positive, Proportion, SmallCount


class A2C(PPO):
    """One unclipped step on each short rollout (Mnih et al., 2016)."""

    name = "a2c"

    clip: Annotated[Traced[Positive | None], DEFINING] = None
    """How far an action's probability ratio may leave 1 and still gain, as in PPO."""
    num_epochs: Annotated[SmallCount, DEFINING] = 1
    """Passes over each rollout."""
    num_minibatches: Annotated[SmallCount, DEFINING] = 1
    """Gradient steps in each pass."""
    gae_lambda: Annotated[Traced[Proportion], DEFINING] = 1.0
    """How far advantages follow the rollout's rewards. 0 is the one-step error."""
    normalize_advantages: Annotated[bool, DEFINING] = False
    """Give each rollout's advantages a mean of 0 and a standard deviation of 1."""


class Reinforce(A2C):
    """A2C on rollouts that hold whole episodes, with the value as a baseline (Williams, 1992)."""

    name = "reinforce"
