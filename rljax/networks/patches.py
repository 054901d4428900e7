"""Image patches, which turn a convolution into a dense layer.

Inside a loop, XLA:CPU computes a convolution's gradient about 15 times slower than a matmul's.
"""

import jax.numpy as jnp
from jax import Array, lax


def patches(x: Array, size: int, stride: int) -> Array:
    """The windows of a VALID convolution over `[batch, height, width, channels]`, each flattened.

    `stride` must divide `size`. A window's pixels come in a fixed order, but not row by row.
    """
    batch, height, width, _ = x.shape
    rows, columns, span = height // stride, width // stride, size // stride
    x = x[:, : rows * stride, : columns * stride].reshape(batch, rows, stride, columns, stride, -1)
    # Without the barrier XLA repeats all that leads here once for each slice below.
    cells = lax.optimization_barrier(x.swapaxes(2, 3).reshape(batch, rows, columns, -1))
    rows, columns = rows - span + 1, columns - span + 1
    corners = [(i, j) for i in range(span) for j in range(span)]
    return jnp.concatenate([cells[:, i : i + rows, j : j + columns] for i, j in corners], -1)
