"""Convolutions, in the form that suits the device. Both have the same parameters.

On a CPU they are matmuls: in a loop, XLA:CPU takes 15 times as long over a real one's gradient.
That form copies its input once for each place in the kernel, so on an accelerator the layers that
keep their input's size are native. The Nature CNN's keep up with 16 cores of emulators as matmuls.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.dense import affine, parameter_grads
from rljax.networks.precision import precision_of
from rljax.networks.spectral_norm import SpectralNorm


class Convolution(nn.Module):
    """`flax.linen.Conv` of `input_scale * x`."""

    features: int
    size: int
    stride: int
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32
    input_scale: float = 1.0
    planar: bool = False  # whether `x` lies in memory one channel after another, as frames do
    same: bool = False  # whether to pad with zeros, so that a stride of 1 keeps the size
    spectral_norm: bool = False
    kernel_init: nn.initializers.Initializer = nn.initializers.he_uniform()
    reweigh: Callable[[Array], Array] = lambda kernel: kernel
    native: bool | None = None  # None chooses

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """`x` is `[batch, height, width, channels]`."""
        shape = self.size, self.size, x.shape[-1], self.features
        kernel = self.param("kernel", self.kernel_init, shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.features,), jnp.float32)
        kernel = self.reweigh(SpectralNorm()(kernel) if self.spectral_norm else kernel)
        if spare := -self.size % self.stride:  # zeros make the kernel a whole number of cells
            kernel = jnp.pad(kernel, ((0, spare), (0, spare), (0, 0), (0, 0)))
            x = jnp.pad(x, ((0, 0), (0, spare), (0, spare), (0, 0)))
        kernel = jnp.moveaxis(self._cells(jnp.moveaxis(kernel, -1, 0)), 0, -1) * self.input_scale
        x = self._cells(x).astype(self.dtype)
        margin = ((len(kernel) - 1) // 2, len(kernel) // 2) if self.same else (0, 0)
        suits_native = self.same and jax.default_backend() != "cpu"
        if suits_native if self.native is None else self.native:
            return _native(x, kernel, bias, margin)
        # Without the barrier XLA repeats all that leads here once for each slice in `_windows`.
        padded = lax.optimization_barrier(jnp.pad(x, ((0, 0), margin, margin, (0, 0))))
        return _convolve(padded, kernel, bias)

    def _cells(self, x: Array) -> Array:
        """Fold each `stride` x `stride` block of pixels into one, which makes the stride 1.

        Within a cell the numbers keep their order in memory, so that they move in runs.
        """
        stride = self.stride
        batch, rows, columns = len(x), x.shape[1] // stride, x.shape[2] // stride
        x = x[:, : rows * stride, : columns * stride]
        x = x.reshape(batch, rows, stride, columns, stride, -1)
        within = (5, 2, 4) if self.planar else (2, 4, 5)
        return x.transpose(0, 1, 3, *within).reshape(batch, rows, columns, -1)


def _native(x: Array, kernel: Array, bias: Array, margin: tuple[int, int]) -> Array:
    result = lax.conv_general_dilated(
        x,
        kernel.astype(x.dtype),
        (1, 1),
        (margin, margin),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        precision=precision_of(x.dtype),
    )
    return (result + bias.reshape(1, 1, 1, -1)).astype(x.dtype)  # its gradient sums in float32


def _windows(x: Array, span: int) -> Array:
    """Each `span` x `span` window, flattened into the last axis."""
    rows, columns = x.shape[1] - span + 1, x.shape[2] - span + 1
    corners = [(i, j) for i in range(span) for j in range(span)]
    windows, *others = (x[:, i : i + rows, j : j + columns, None] for i, j in corners)
    # XLA:CPU makes one pass of these selections, in a quarter of the time of a concatenation.
    places = jnp.arange(len(corners)).reshape(1, 1, 1, -1, 1)
    for place, other in enumerate(others, 1):
        windows = jnp.where(places == place, other, windows)
    return lax.optimization_barrier(windows).reshape(len(x), rows, columns, -1)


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
