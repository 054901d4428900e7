"""The simpler policy-gradient agents, which are presets of PPO."""

from typing import Any

from rljax.agents.ppo import PPO


class A2C(PPO):
    """One unclipped step on each short rollout (Mnih et al., 2016)."""

    name = "a2c"

    def published(self) -> dict[str, Any]:
        plain = {"clip": None, "num_epochs": 1, "num_minibatches": 1, "gae_lambda": 1}
        return super().published() | plain | {"normalize_advantages": False}


class Reinforce(A2C):
    """A2C on rollouts that hold whole episodes, with the value as a baseline (Williams, 1992)."""

    name = "reinforce"
