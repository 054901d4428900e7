"""Encoders, which turn an observation into a vector, and the dense layers that follow them."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from rljax.networks.patches import patches


class MLP(nn.Module):
    """Dense layers, each followed by an optional LayerNorm and a ReLU."""

    sizes: tuple[int, ...]
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for size in self.sizes:
            x = nn.Dense(size, dtype=self.dtype, kernel_init=nn.initializers.he_uniform())(x)
            x = nn.relu(nn.LayerNorm(dtype=self.dtype)(x) if self.layer_norm else x)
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
        x = self.dense(patches(x, 8, 4).astype(self.dtype) / self.scale, 32)
        x = self.dense(patches(x, 4, 2), 64)
        x = self.dense(patches(x, 3, 1), 64)
        return x.reshape(len(x), -1)

    @nn.nowrap
    def dense(self, windows: Array, features: int) -> Array:
        layer = MLP((features,), self.layer_norm, self.dtype)
        return layer(windows.reshape(-1, windows.shape[-1])).reshape(*windows.shape[:-1], features)
