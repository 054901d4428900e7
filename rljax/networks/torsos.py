"""Torsos, which turn observations into features, `[batch, features]`."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.convolution import Convolution
from rljax.networks.dense import Dense, NoisyDense


class MLP(nn.Module):
    """Dense layers on the last axis, each followed by an optional LayerNorm and `activation`.

    Attributes:
        sizes: Each layer's width.
        layer_norm: Whether a LayerNorm comes before each activation.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        noise: The `sigma` of noisy layers. None gives plain ones.
        activation: The function that follows each layer, the last one too.
    """

    sizes: Sequence[int]
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32
    noise: float | None = None
    activation: Callable[[Array], Array] = nn.relu

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """The last layer's activations, `[*batch, sizes[-1]]`.

        Args:
            x: The input, `[*batch, inputs]`.
        """
        for size in self.sizes:
            if self.noise is None:
                x = Dense(size, nn.initializers.he_uniform(), self.dtype)(x)
            else:
                x = NoisyDense(size, self.noise, self.dtype)(x)
            x = _activate(x, self.layer_norm, self.activation)
        return x


class Flatten(nn.Module):
    """All of an observation's numbers, divided by `scale`.

    Attributes:
        scale: The divisor, such as 255 for bytes.
    """

    scale: float = 1.0

    def __call__(self, observation: Array) -> Array:
        """The numbers in float32, `[batch, features]`.

        Args:
            observation: An array, `[batch, ...]`.
        """
        return observation.reshape(len(observation), -1).astype(jnp.float32) / self.scale


class OneHot(nn.Module):
    """An indicator vector for each integer. Sequences give each one of a frame its own range.

    Attributes:
        size: The number of categories, or one such number for each integer of a frame.
        start: The first category's value, or one for each integer of a frame.
    """

    size: int | Sequence[int]
    start: int | Sequence[int] = 0

    def __call__(self, observation: Array) -> Array:
        """The indicator vectors end to end, `[batch, features]`.

        Args:
            observation: Integers, `[batch, ...]`.
        """
        sizes, starts = np.broadcast_arrays(np.ravel(self.size), np.ravel(self.start))
        frames = observation.reshape(-1, len(sizes))
        values = np.concatenate([a + np.arange(n) for a, n in zip(starts, sizes, strict=True)])
        if len(sizes) > 1:
            frames = frames[:, np.repeat(np.arange(len(sizes)), sizes)]
        return (frames == values[None]).astype(jnp.float32).reshape(len(observation), -1)


class Joined(nn.Module):
    """The features of a pytree of arrays side by side, each from the encoder at its position.

    Attributes:
        encoders: A torso for each leaf, in the order of `jax.tree.leaves`.
    """

    encoders: Sequence[nn.Module]

    def __call__(self, observation: ArrayTree) -> Array:
        """All encoders' features, `[batch, features]`.

        Args:
            observation: A pytree of arrays, each `[batch, ...]`.
        """
        pairs = zip(self.encoders, jax.tree.leaves(observation), strict=True)
        return jnp.concatenate([encoder(x) for encoder, x in pairs], -1)


class _Images(nn.Module):
    """Takes `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`."""

    channels_last: bool = False
    scale: float = 255.0
    layer_norm: bool = False
    dtype: DTypeLike = jnp.float32

    def _planes(self, observation: Array) -> Array:
        # Without the barrier XLA:CPU looks each pixel up in replay on its own.
        x = lax.optimization_barrier(observation)
        x = jnp.moveaxis(x, -1, -3) if self.channels_last else x
        return x.reshape(len(x), -1, *x.shape[-2:]).transpose(0, 2, 3, 1)


class NatureCNN(_Images):
    """The three convolutions of Mnih et al. (2015), on frames of at least 36 x 36 pixels.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm follows each convolution.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        layers: Each one's features, size and stride. The stride must divide the size.
        pad: Add zeros where a stride would pass over the last rows or columns. 84 x 84 needs none.
    """

    layers: Sequence[tuple[int, int, int]] = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
    pad: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """
        x, scale, planar = self._planes(observation), self.scale, not self.channels_last
        for features, size, stride in self.layers:
            rows, columns = (-side % stride for side in x.shape[1:3])
            if self.pad and (rows or columns):
                x = jnp.pad(x, ((0, 0), (0, rows), (0, columns), (0, 0)))
            x = Convolution(features, size, stride, self.dtype, 1 / scale, planar)(x)
            x, scale, planar = _activate(x, self.layer_norm), 1, False
        return x.reshape(len(x), -1)


class ImpalaCNN(_Images):
    """The residual network of Espeholt et al. (2018). Each stage halves the frame's sides.

    Attributes:
        channels_last: Whether an observation's last axis holds its channels.
        scale: The pixels are divided by this.
        layer_norm: Whether a LayerNorm begins each residual block.
        dtype: The dtype of the arithmetic. Parameters are always float32.
        widths: Each stage's number of channels.
    """

    widths: Sequence[int] = (16, 32, 32)

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        """The last activations, flattened to `[batch, features]`.

        Args:
            observation: `[batch, ..., height, width]`, or `[batch, ..., height, width, channels]`.
        """

        def convolve(x: Array, width: int, scale: float = 1) -> Array:
            padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
            return Convolution(width, 3, 1, self.dtype, 1 / scale)(padded)

        x, scale = self._planes(observation), self.scale
        for width in self.widths:
            x, scale = nn.max_pool(convolve(x, width, scale), (3, 3), (2, 2), "SAME"), 1
            for _ in range(2):
                inner = convolve(_activate(x, self.layer_norm), width)
                x += convolve(nn.relu(inner), width)
        return nn.relu(x).reshape(len(x), -1)


def _activate(x: Array, layer_norm: bool, activation: Callable = nn.relu) -> Array:
    return activation(nn.LayerNorm(dtype=x.dtype)(x) if layer_norm else x)
