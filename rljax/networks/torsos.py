"""Encoders, which turn an observation into a vector, and the dense layers that follow them."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from rljax.networks.convolution import Convolution
from rljax.networks.dense import Dense


class MLP(nn.Module):
    """Dense layers, each followed by an optional LayerNorm and a ReLU."""

    sizes: tuple[int, ...]
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for size in self.sizes:
            x = Dense(size, nn.initializers.he_uniform(), self.dtype)(x)
            x = _activate(x, self.layer_norm)
        return x


class Flatten(nn.Module):
    """All of an observation's numbers, divided by `scale`."""

    scale: float = 1.0

    def __call__(self, observation: Array) -> Array:
        return observation.reshape(len(observation), -1).astype(jnp.float32) / self.scale


class OneHot(nn.Module):
    """An indicator vector for each integer observation in the stack."""

    size: int
    start: int = 0

    def __call__(self, observation: Array) -> Array:
        indicators = jax.nn.one_hot(observation - self.start, self.size, dtype=jnp.float32)
        return indicators.reshape(len(observation), -1)


class NatureCNN(nn.Module):
    """The three convolutions of Mnih et al. (2015), on frames of at least 36 x 36 pixels.

    A frame is `[height, width]`, or has a channel axis at the end that `channels_last` names.
    """

    channels_last: bool = False
    scale: float = 255.0
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = jnp.moveaxis(observation, -1, 2) if self.channels_last else observation
        x = x.reshape(len(x), -1, *x.shape[-2:]).transpose(0, 2, 3, 1)
        for features, size, stride, scale in (32, 8, 4, self.scale), (64, 4, 2, 1), (64, 3, 1, 1):
            x = Convolution(features, size, stride, self.dtype, 1 / scale)(x)
            x = _activate(x, self.layer_norm)
        return x.reshape(len(x), -1)


def _activate(x: Array, layer_norm: bool) -> Array:
    return nn.relu(nn.LayerNorm(dtype=x.dtype)(x) if layer_norm else x)
