"""The options of PPO, and the networks that they describe."""

from collections.abc import Mapping
from typing import Any, Literal

import flax.linen as nn

from rljax.learning.agent import Task
from rljax.learning.architecture import torso
from rljax.learning.curiosity import Curiosity
from rljax.learning.families.policy_network import PolicyNetwork
from rljax.learning.families.rollout_options import RolloutOptions
from rljax.learning.moments import LIMIT
from rljax.networks import GRU, LSTM, MLP
from rljax.options import NonNegative, Positive, Proportion, SmallCount


class PolicyGradientOptions(RolloutOptions):
    traced = (
        *RolloutOptions.traced,
        "gae_lambda",
        "clip",
        "entropy_weight",
        "value_weight",
        "curiosity_strength",
    )
    replaceable = ("network", "optimizer", "loss")
    obeys_masks = True
    loss_inputs = (*RolloutOptions.loss_inputs, "advantages", "old_log_prob")
    of_loss = ("clip", "clip_value", "entropy_weight", "value_weight")

    gae_lambda: Proportion = 0.95
    """How far advantages follow the rollout's rewards. 0 is the one-step error."""
    time_horizon: SmallCount | None = None
    """Cut advantages and bootstrap after each so many steps of a rollout. none never does."""
    clip: Positive | None = 0.2
    """How far an action's probability ratio may leave 1 and still gain. none is A2C's loss."""
    clip_value: bool = False
    """Clip the value's change by the same amount."""
    entropy_weight: NonNegative = 0.01
    """Of the policy's entropy in the loss."""
    value_weight: NonNegative = 0.5
    """Of half the value's squared error in the loss."""
    normalize_advantages: bool = True
    """Give each rollout's advantages a mean of 0 and a standard deviation of 1."""
    normalize_observations: bool | None = None
    """Standardise by a running mean and deviation. none does so only for vectors of floats."""
    normalize_rewards: bool = False
    """Divide rewards by the running root mean square of their discounted sum."""
    shared_torso: bool = False
    """Put the policy and the value on one torso."""
    recurrent: Literal["gru", "lstm"] | None = None
    """gru or lstm: a core after the torso, which remembers within an episode."""
    memory_size: SmallCount = 64
    """Width of that core."""
    sequence_length: SmallCount = 16
    """Steps through which its gradients flow."""
    curiosity: bool = False
    """Also reward steps whose outcome is hard to predict (Pathak et al., 2017)."""
    curiosity_strength: Positive = 0.01
    """That reward for a step that is one standard deviation more surprising than its rollout."""
    curiosity_size: SmallCount = 64
    """Width of the encoding that is predicted, and of its networks' layers."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"recurrent": None, "curiosity": False, "layer_norm": False}

    def idle(self) -> dict[str, str]:
        idle = super().idle() | self.unread_by_loss(["normalize_advantages"], "advantages")
        if not self.recurrent:
            idle |= dict.fromkeys(("memory_size", "sequence_length"), "unless recurrent is set")
        if not self.curiosity:
            idle |= dict.fromkeys(
                ("curiosity_strength", "curiosity_size"), "unless curiosity is on"
            )
        return idle | ({"clip_value": "while clip is none"} if self.clip is None else {})

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        return horizon * self.curiosity_strength * LIMIT if self.curiosity else 0.0

    def policy_network(self, task: Task) -> PolicyNetwork:
        trunks = range(1 if self.shared_torso else 2)
        core = GRU if self.recurrent == "gru" else LSTM
        return PolicyNetwork(
            tuple(torso(self, task.spec) for _ in trunks),
            tuple(core(self.memory_size) for _ in trunks if self.recurrent),
            task.spec.actions,
        )

    def curiosity_network(self, task: Task) -> Curiosity:
        size = self.curiosity_size
        encoder = nn.Sequential([torso(self, task.spec, (size,)), MLP((size,))])
        return Curiosity(encoder, size, task.spec.actions)
