"""Convolutions as matmuls. In a loop, XLA:CPU takes 15 times as long over a real one's gradient."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.dense import affine, parameter_grads


class Convolution(nn.Module):
    """`flax.linen.Conv` without padding, of `input_scale * x`. `stride` must divide `size`."""

    features: int
    size: int
    stride: int
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32
    input_scale: float = 1.0

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """`x` is `[batch, height, width, channels]`."""
        shape = self.size, self.size, x.shape[-1], self.features
        kernel = self.param("kernel", nn.initializers.he_uniform(), shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.features,), jnp.float32)
        kernel = _cells(kernel.reshape(1, self.size, self.size, -1), self.stride)
        kernel = kernel.reshape(*kernel.shape[1:3], -1, self.features) * self.input_scale
        # Without the barrier XLA repeats all that leads here once for each slice in `_windows`.
        cells = lax.optimization_barrier(_cells(x, self.stride).astype(self.dtype))
        return _convolve(cells, kernel, bias)


def _cells(x: Array, stride: int) -> Array:
    """Fold each `stride` x `stride` block of pixels into one, which makes the stride 1."""
    batch, rows, columns = len(x), x.shape[1] // stride, x.shape[2] // stride
    x = x[:, : rows * stride, : columns * stride].reshape(batch, rows, stride, columns, stride, -1)
    return x.swapaxes(2, 3).reshape(batch, rows, columns, -1)


def _windows(x: Array, span: int) -> Array:
    """Each `span` x `span` window, flattened into the last axis."""
    rows, columns = x.shape[1] - span + 1, x.shape[2] - span + 1
    corners = [(i, j) for i in range(span) for j in range(span)]
    return jnp.concatenate([x[:, i : i + rows, j : j + columns] for i, j in corners], -1)


def _matrix(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


@jax.custom_vjp
def _convolve(x: Array, kernel: Array, bias: Array) -> Array:
    return _forward(x, kernel, bias)[0]


def _forward(x: Array, kernel: Array, bias: Array) -> tuple[Array, tuple[Array, Array]]:
    windows = _windows(x, len(kernel))
    result = affine(_matrix(windows), _matrix(kernel), bias)
    return result.reshape(*windows.shape[:-1], -1), (windows, kernel)


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array, Array]:
    windows, kernel = saved
    kernel_grad, bias_grad = parameter_grads(_matrix(windows), _matrix(grad))
    # The input's gradient is itself a convolution, which is quicker than adding windows back up.
    margin = (len(kernel) - 1,) * 2
    padded = lax.optimization_barrier(jnp.pad(grad, ((0, 0), margin, margin, (0, 0))))
    mirrored = kernel[::-1, ::-1].swapaxes(2, 3)
    x_grad, _ = _forward(padded, mirrored, jnp.zeros(mirrored.shape[-1], jnp.float32))
    return x_grad, kernel_grad.reshape(kernel.shape), bias_grad


_convolve.defvjp(_forward, _backward)
