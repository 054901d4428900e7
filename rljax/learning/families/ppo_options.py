"""The options of PPO, and the networks that they describe."""

from typing import Annotated

import flax.linen as nn
from pydantic import Field

from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.learning.architecture import torso
from rljax.learning.custom.custom_term import Term, by_name
from rljax.learning.families.curiosity import Curiosity
from rljax.learning.families.memory import MemoryOptions
from rljax.learning.families.policy_network import PolicyNetwork
from rljax.learning.families.rollout_options import RolloutOptions
from rljax.learning.options.agent_options import ALL_PARTS, Normalized
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss, unused
from rljax.learning.state import Task
from rljax.networks import MLP
from rljax.options import NonNegative, Positive, Proportion, SmallCount

_UNCLIPPED = unused("while clip is none", lambda options: options.clip is None)


class PolicyGradientOptions(MemoryOptions, RolloutOptions):
    """The options of PPO and its simpler relatives."""

    replaceable = ALL_PARTS
    obeys_masks = True
    scales_own_rewards = True
    loss_inputs = (*RolloutOptions.loss_inputs, "advantages", "old_log_prob")

    gae_lambda: Traced[Proportion] = 0.95
    """How far advantages follow the rollout's rewards. 0 is the one-step error."""
    time_horizon: SmallCount | None = None
    """Cut advantages and bootstrap after each so many steps of a rollout. none never does."""
    clip: Annotated[Traced[Positive | None], of_loss()] = 0.2
    """How far an action's probability ratio may leave 1 and still gain. none is A2C's loss."""
    clip_value: Annotated[bool, of_loss(), _UNCLIPPED] = False
    """Clip the value's change by the same amount."""
    target_kl: Annotated[Traced[Positive | None], DEFINING] = None
    """Skip the rest of a rollout's updates once a minibatch's KL passes 1.5 times this."""
    entropy_weight: Annotated[Traced[NonNegative], of_loss()] = 0.01
    """Of the policy's entropy in the loss."""
    value_weight: Annotated[Traced[NonNegative], of_loss()] = 0.5
    """Of half the value's squared error in the loss."""
    normalize_advantages: Annotated[bool, of_loss("advantages")] = True
    """Give each rollout's advantages a mean of 0 and a standard deviation of 1."""
    normalize_observations: Normalized = None
    """Standardise by a running mean and deviation. floats leaves bytes, and none pictures too."""
    normalize_rewards: bool = False
    """Divide rewards by the running root mean square of their discounted sum."""
    shared_torso: bool = False
    """Put the policy and the value on one torso."""
    initial_sigma: Annotated[Positive, Field(le=7)] = 1.0
    """First standard deviation of continuous actions, in halves of their range."""
    curiosity: Annotated[bool, DEFINING] = False
    """Also reward steps whose outcome is hard to predict (Pathak et al., 2017)."""
    curiosity_strength: Annotated[Traced[Positive], needs("curiosity")] = 0.01
    """That reward for a step that is one standard deviation more surprising than its rollout."""
    curiosity_size: Annotated[SmallCount, needs("curiosity")] = 64
    """Width of the encoding that is predicted, and of its networks' layers."""

    def policy_network(self, task: Task) -> PolicyNetwork:
        """The policy and the value for `task`."""
        if self.initial_sigma != 1 and not isinstance(task.spec.actions, ContinuousActions):
            raise UsageError(f"initial_sigma has no effect on {task.spec.actions}.")
        trunks = range(1 if self.shared_torso else 2)
        return PolicyNetwork(
            tuple(torso(self, task.spec) for _ in trunks),
            tuple(self.core() for _ in trunks if self.recurrent),
            task.spec.actions,
            self.initial_sigma,
        )

    def make_terms(self, task: Task) -> dict[str, Term]:
        terms, size = super().make_terms(task), self.curiosity_size
        if not self.curiosity:
            return terms
        encoder = nn.Sequential([torso(self, task.spec, (size,)), MLP((size,))])
        return by_name([Curiosity(encoder, size, task.spec.actions), *terms.values()])
