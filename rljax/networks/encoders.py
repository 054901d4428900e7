"""Convolutional torsos, which turn pictures into features, `[batch, features]`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.convolution import Convolution
from rljax.networks.pooling import block_sums, max_pool, max_pool_to
from rljax.networks.torsos import activate

_CHANGE, _EDGES, _BRIGHTNESS = 4.0, 1.0, 0.4  # their weights in `MotionCNN`


class _Images(nn.Module):
    """Takes `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`."""

    channels_last: bool = False
    scale: float = 255.0
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    def _planes(self, observation: Array, block: int = 1) -> Array:
        """`[batch, height, width, channels]`, with each `block` x `block` square summed."""
        # Without the barrier XLA:CPU looks each pixel up in replay on its own.
        x = lax.optimization_barrier(observation)
        x = jnp.moveaxis(x, -1, -3) if self.channels_last else x
        x = x.reshape(len(x), -1, *x.shape[-2:])
        if block > 1:
            x = lax.optimization_barrier(block_sums(x, block))
        return x.transpose(0, 2, 3, 1)


class NatureCNN(_Images):
    """The three convolutions of Mnih et al. (2015), on frames of at least 36 x 36 pixels.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm follows each convolution.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        layers: Each one's features, size and stride.
        pad: Add zeros where a stride would pass over the last rows or columns. 84 x 84 needs none.
        pool_size: Max-pool the last activations to this height and width. None keeps them.
        centered: Subtract a half from the scaled pixels, as DrQ-v2 does.
    """

    layers: Sequence[tuple[int, int, int]] = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
    pad: bool = False
    pool_size: int | None = None
    centered: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """
        x, scale, planar = self._planes(observation), self.scale, not self.channels_last
        x = x - jnp.float32(scale / 2) if self.centered else x
        for features, size, stride in self.layers:
            x = _padded(x, size, stride) if self.pad else x
            x = Convolution(features, size, stride, self.dtype, 1 / scale, planar)(x)
            x, scale, planar = activate(x, self.layer_norm), 1, False
        return _flattened(x, self.pool_size)


class MotionCNN(_Images):
    """Two small convolutions at half the resolution, of which the first looks mostly at change.

    A game's screen is mostly background, which drowns the few pixels that matter. Here a change
    between frames counts ten times as much as a flat area. Frames are at least 20 x 20 pixels.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Has no effect. Here a LayerNorm slows both each update and learning.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        layers: Each one's features, size and stride.
        pool_size: Max-pool the last activations to this height and width. None keeps them.
    """

    layers: Sequence[tuple[int, int, int]] = ((16, 4, 2), (32, 4, 4))
    pool_size: int | None = None

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, frames, ..., height, width]`, perhaps with `channels` after that.
        """
        x = self._planes(observation, block=2)
        first: dict[str, Any] = {"input_scale": 1 / (4 * self.scale), "planar": True}
        first["reweigh"] = partial(_for_motion, frames=observation.shape[1])
        for features, size, stride in self.layers:
            x = Convolution(features, size, stride, self.dtype, **first)(_padded(x, size, stride))
            x, first = nn.relu(x), {}
        return _flattened(x, self.pool_size)


def _for_motion(kernel: Array, frames: int) -> Array:
    """Split a kernel into its responses to change, to edges and to brightness, and weigh those."""
    by_frame = kernel.reshape(*kernel.shape[:2], frames, -1)
    still = by_frame.mean(2, keepdims=True)
    flat = still.mean((0, 1), keepdims=True)
    weighed = _CHANGE * (by_frame - still) + _EDGES * (still - flat) + _BRIGHTNESS * flat
    return weighed.reshape(kernel.shape)


class ImpalaCNN(_Images):
    """The residual network of Espeholt et al. (2018). Each stage halves the frame's sides.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm begins each residual block.
        dtype: The dtype of the arithmetic. Parameters are always float32.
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
        x, scale = self._planes(observation), self.scale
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
        x, scale = self._planes(observation), self.scale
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


def _padded(x: Array, size: int, stride: int) -> Array:
    """With zeros where `stride` would pass over the last rows or columns."""
    rows, columns = ((size - side) % stride for side in x.shape[1:3])
    return jnp.pad(x, ((0, 0), (0, rows), (0, columns), (0, 0))) if rows or columns else x


def _flattened(x: Array, pool_size: int | None) -> Array:
    return (max_pool_to(x, pool_size) if pool_size else x).reshape(len(x), -1)
