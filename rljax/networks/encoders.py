"""Convolutional torsos, which turn pictures into features, `[batch, features]`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.convolution import Convolution
from rljax.networks.pooling import block_sums, max_pool, max_pool_to
from rljax.networks.torsos import activate


class _Images(nn.Module):
    """Takes `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`."""

    channels_last: bool = False
    scale: float = 255.0
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32
    _: KW_ONLY
    downsample: int = 1

    def _planes(self, observation: Array) -> tuple[Array, float]:
        """`[batch, height, width, channels]`, and what to divide that by."""
        # Without the barrier XLA:CPU looks each pixel up in replay on its own.
        x = lax.optimization_barrier(observation)
        x = jnp.moveaxis(x, -1, -3) if self.channels_last else x
        x = x.reshape(len(x), -1, *x.shape[-2:])
        if self.downsample > 1:
            x = lax.optimization_barrier(block_sums(x, self.downsample))
        return x.transpose(0, 2, 3, 1), self.scale * self.downsample**2


class NatureCNN(_Images):
    """The three convolutions of Mnih et al. (2015), on frames of at least 36 x 36 pixels.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm follows each convolution.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        downsample: Begin by averaging each square of pixels with this side.
        layers: Each one's features, size and stride. The stride must divide the size.
        pad: Add zeros where a stride would pass over the last rows or columns. 84 x 84 needs none.
        pool_size: Max-pool the last activations to this height and width. None keeps them.
    """

    layers: Sequence[tuple[int, int, int]] = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
    pad: bool = False
    pool_size: int | None = None

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """
        (x, scale), planar = self._planes(observation), not self.channels_last
        for features, size, stride in self.layers:
            rows, columns = (-side % stride for side in x.shape[1:3])
            if self.pad and (rows or columns):
                x = jnp.pad(x, ((0, 0), (0, rows), (0, columns), (0, 0)))
            x = Convolution(features, size, stride, self.dtype, 1 / scale, planar)(x)
            x, scale, planar = activate(x, self.layer_norm), 1, False
        return _flattened(x, self.pool_size)


class ImpalaCNN(_Images):
    """The residual network of Espeholt et al. (2018). Each stage halves the frame's sides.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm begins each residual block.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        downsample: Begin by averaging each square of pixels with this side.
        widths: Each stage's number of channels.
        spectral_norm: Whether the residual blocks' kernels are divided by their spectral norm.
        pool_size: Max-pool the last activations to this height and width. None keeps them.
    """

    widths: Sequence[int] = (16, 32, 32)
    spectral_norm: bool = False
    pool_size: int | None = None

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """
        x, scale = self._planes(observation)
        for width in self.widths:
            layer = partial(Convolution, width, 3, 1, self.dtype, same=True)
            residual = partial(layer, spectral_norm=self.spectral_norm)
            x, scale = max_pool(layer(input_scale=1 / scale)(x), 3, 2), 1
            for _ in range(2):
                inner = residual()(activate(x, self.layer_norm))
                x += residual()(nn.relu(inner))
        return _flattened(nn.relu(x), self.pool_size)


class HadamaxCNN(_Images):
    """The encoder of Kooi et al. (2025). Each block multiplies two convolutions, then max-pools.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm follows each convolution, as published.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        downsample: Begin by averaging each square of pixels with this side.
        blocks: Each one's features, its kernels' size, and its pool's size and stride.
        pool_size: Max-pool the last activations to this height and width. None keeps them.
    """

    layer_norm: bool = True
    blocks: Sequence[tuple[int, int, int, int]] = ((32, 8, 4, 4), (64, 4, 2, 2), (64, 3, 3, 1))
    pool_size: int | None = None

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """
        x, scale = self._planes(observation)
        for features, size, window, stride in self.blocks:
            # The two convolutions lie side by side in one kernel. Each has Glorot's variance.
            variance = 2 / (size**2 * (x.shape[-1] + features))
            init = nn.initializers.normal(variance**0.5)
            layer = Convolution(
                2 * features, size, 1, self.dtype, 1 / scale, same=True, kernel_init=init
            )
            one, other = (activate(y, self.layer_norm, nn.gelu) for y in jnp.split(layer(x), 2, -1))
            x, scale = max_pool(one * other, window, stride), 1
        return _flattened(x, self.pool_size)


def _flattened(x: Array, pool_size: int | None) -> Array:
    return (max_pool_to(x, pool_size) if pool_size else x).reshape(len(x), -1)
