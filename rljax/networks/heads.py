"""Whole networks: an encoder, dense layers and a float32 output layer."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from rljax.networks.dense import Dense
from rljax.networks.torsos import MLP


def _output(x: Array, size: int) -> Array:
    """A layer that starts near zero, so that first values and actions are not the seed's whim."""
    small = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")
    return Dense(size, small)(x.astype(jnp.float32))


class QNetwork(nn.Module):
    """One value per action, optionally through a dueling head (Wang et al., 2016)."""

    encoder: nn.Module
    hidden_sizes: tuple[int, ...]
    num_actions: int
    dueling: bool = False
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = MLP(self.hidden_sizes, self.layer_norm, self.dtype)(self.encoder(observation))
        if not self.dueling:
            return _output(x, self.num_actions)
        value, advantage = jnp.split(_output(x, 1 + self.num_actions), [1], -1)
        return value + advantage - advantage.mean(-1, keepdims=True)


class Actor(nn.Module):
    """A deterministic policy, with actions in [-1, 1]."""

    encoder: nn.Module
    hidden_sizes: tuple[int, ...]
    action_size: int
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = MLP(self.hidden_sizes, self.layer_norm, self.dtype)(self.encoder(observation))
        return jnp.tanh(_output(x, self.action_size))


class Critic(nn.Module):
    """The value of a continuous action, which joins after `action_layer` hidden layers."""

    encoder: nn.Module
    hidden_sizes: tuple[int, ...]
    action_layer: int = 0
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, observation: Array, action: Array) -> Array:
        before, after = (
            self.hidden_sizes[: self.action_layer],
            self.hidden_sizes[self.action_layer :],
        )
        x = MLP(before, self.layer_norm, self.dtype)(self.encoder(observation))
        x = MLP(after, self.layer_norm, self.dtype)(jnp.concatenate([x, action], -1))
        return _output(x, 1)[:, 0]
