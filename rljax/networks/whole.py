"""Whole networks, whose last hidden features can be read apart from their output."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rljax.networks.heads import ValueHead


class Network(nn.Module):
    """A Q-network, an actor or a state's value, as its `head` decides."""

    torso: nn.Module
    head: nn.Module

    def features(self, observation: Array) -> Array:
        return self.torso(observation)

    def __call__(self, observation: Array, *head_arguments: Array) -> Any:
        return self.head(self.features(observation), *head_arguments)


class Critic(nn.Module):
    """The value of a continuous action, which joins the `torso`'s features before `joint`."""

    torso: nn.Module
    joint: nn.Module

    def features(self, observation: Array, action: Array) -> Array:
        return self.joint(jnp.concatenate([self.torso(observation), action], -1))

    @nn.compact
    def __call__(self, observation: Array, action: Array) -> Array:
        return ValueHead()(self.features(observation, action))
