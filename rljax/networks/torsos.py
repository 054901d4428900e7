"""Torsos, which turn observations into features, `[batch, features]`."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array
from jax.typing import DTypeLike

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
            x = activate(x, self.layer_norm, self.activation)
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


def activate(x: Array, layer_norm: bool, activation: Callable = nn.relu) -> Array:
    return activation(nn.LayerNorm(dtype=x.dtype)(x) if layer_norm else x)
