"""Whole networks, whose last hidden features can be read apart from their output."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rljax.networks.heads import QHead, ValueHead


class Network(nn.Module):
    """A Q-network, an actor or a state's value, as its `head` decides.

    Attributes:
        torso: The module that turns observations into features.
        head: The module that turns those into the output.
    """

    torso: nn.Module
    head: nn.Module

    def features(self, observation: Array) -> Array:
        """The torso's output, `[batch, features]`.

        Args:
            observation: A batch of what the torso takes.
        """
        return self.torso(observation)

    def __call__(self, observation: Array, *head_arguments: Array) -> Any:
        """The head's output.

        Args:
            observation: A batch of what the torso takes.
            *head_arguments: What the head takes after the features, such as IQN's fractions.
        """
        return self.head(self.features(observation), *head_arguments)


class Critic(nn.Module):
    """The value of a continuous action, which joins the `torso`'s features before `joint`.

    Attributes:
        torso: The module that turns observations into features.
        joint: The layers that take those features and the action, side by side.
    """

    torso: nn.Module
    joint: nn.Module

    def features(self, observation: Array, action: Array) -> Array:
        """The output of `joint`, `[batch, features]`.

        Args:
            observation: A batch of what the torso takes.
            action: A continuous action, `[batch, action_size]`.
        """
        return self.joint(jnp.concatenate([self.torso(observation), action], -1))

    @nn.compact
    def __call__(self, observation: Array, action: Array) -> Array:
        """The action's value, `[batch]`.

        Args:
            observation: A batch of what the torso takes.
            action: A continuous action, `[batch, action_size]`.
        """
        return ValueHead()(self.features(observation, action))


class CategoricalCritic(Critic):
    """A critic that predicts a distribution of returns. It has `Critic`'s fields too.

    Attributes:
        atoms: The returns that the distribution can take.
    """

    atoms: Sequence[float]

    @nn.compact
    def logits(self, observation: Array, action: Array) -> Array:
        """The distribution's logits, `[batch, atoms]`.

        Args:
            observation: A batch of what the torso takes.
            action: A continuous action, `[batch, action_size]`.
        """
        return QHead(len(self.atoms))(self.features(observation, action))

    def __call__(self, observation: Array, action: Array) -> Array:
        """The distribution's mean, `[batch]`.

        Args:
            observation: A batch of what the torso takes.
            action: A continuous action, `[batch, action_size]`.
        """
        return (nn.softmax(self.logits(observation, action)) * jnp.array([self.atoms])).sum(-1)
