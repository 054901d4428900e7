"""The options and timing of agents that learn from fresh rollouts."""

import math
from fractions import Fraction
from typing import Annotated

from rljax.errors import UsageError
from rljax.learning.custom.custom_transform import chained
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.options.marks import DEFINING, unused
from rljax.learning.state import Task
from rljax.options import Count, SmallCount
from rljax.replay import Cadence, Rollouts

Minibatches = Annotated[SmallCount, unused("beside batch_size", lambda o: o.batch_size)]


class RolloutOptions(AgentOptions):
    """The options of an agent that learns from fresh rollouts."""

    sized_by = "rollout_steps"
    loss_inputs = (*AgentOptions.loss_inputs, "returns")

    rollout_steps: SmallCount = 32
    """Steps of each env in a rollout."""
    num_epochs: SmallCount = 2
    """Passes over each rollout."""
    num_minibatches: Minibatches = 32
    """Gradient steps in each pass."""
    batch_size: Count | None = None
    """Steps in each minibatch, in place of num_minibatches. What is left over sits a pass out."""
    overlap: Annotated[bool, DEFINING] = False
    """Spread a rollout's updates over the next one, so that the envs never wait for them."""

    def sampler(self, task: Task, sequence: int = 1) -> Rollouts:
        """Minibatches for `task`, which hold runs of `sequence` successive steps."""
        length, steps = self.rollout_steps, self.rollout_steps * task.num_envs
        rollout = f"a rollout: rollout_steps {length} x num_envs {task.num_envs} = {steps} steps"
        if self.batch_size is None and steps % self.num_minibatches:
            raise UsageError(f"num_minibatches {self.num_minibatches} should divide {rollout}.")
        size = self.batch_size or steps // self.num_minibatches
        if size > steps:
            raise UsageError(f"batch_size {size} is larger than {rollout}.")
        if length % sequence or size % sequence:
            raise UsageError(
                f"sequence_length {sequence} should divide both rollout_steps {length} and the "
                f"{size} steps of a minibatch."
            )
        updates = self.num_epochs * (steps // size)
        rounds = math.gcd(updates, length) if self.overlap else 1
        if self.overlap and rounds == 1:
            raise UsageError(
                f"overlap cannot spread {updates} updates evenly over rollout_steps {length}. "
                "Give the two a common factor, or turn overlap off."
            )
        # A rollout is finished one row after its last action. Its first round is due no sooner.
        start = length if self.overlap else 1
        return Rollouts(
            Cadence(start, Fraction(rounds, length), updates // rounds),
            capacity=start + length + task.spec.stack - 1,
            rounds_per_plan=rounds,
            length=length,
            epochs=self.num_epochs,
            sequence_length=sequence,
            sequences=size // sequence,
            later_steps=self.most_later_steps(task),
            transform=chained(self.transforms),
        )
