"""Pooling. Max pools take `[batch, height, width, channels]`."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def max_pool(x: Array, size: int, stride: int) -> Array:
    """`flax.linen.max_pool` with "SAME" padding, whose gradient XLA would scatter."""
    return _forward(x, size, stride)[0]


def _margins(x: Array, size: int, stride: int) -> list[tuple[int, int]]:
    return lax.padtype_to_pads(x.shape, (1, size, size, 1), (1, stride, stride, 1), "SAME")


def _forward(x: Array, size: int, stride: int) -> tuple[Array, tuple[Array, Array]]:
    """It notes the first place in each window that holds the maximum."""
    padded = jnp.pad(x, _margins(x, size, stride), constant_values=-jnp.inf)
    rows, columns = (side - size + 1 for side in padded.shape[1:3])
    best, *others = (
        lax.slice(
            padded,
            (0, i, j, 0),
            (len(x), i + rows, j + columns, x.shape[3]),
            (1, stride, stride, 1),
        )
        for i, j in np.ndindex(size, size)
    )
    winner = jnp.zeros(best.shape, jnp.uint8)
    for place, other in enumerate(others, 1):
        best, winner = jnp.maximum(best, other), jnp.where(other > best, place, winner)
    return best, (x[:0], winner)


def _backward(size: int, stride: int, saved: tuple[Array, Array], grad: Array) -> tuple[Array]:
    """Each place's share of `grad` is spread out to where it came from."""
    x, winner = saved
    _, (top, _), (left, _), _ = _margins(x, size, stride)

    def spread(axis: int, start: int) -> tuple[int, int, int]:
        covered = start + (grad.shape[axis] - 1) * stride + 1
        return start, x.shape[axis] - covered, stride - 1

    total = zero = jnp.zeros((), grad.dtype)
    for place, (i, j) in enumerate(np.ndindex(size, size)):
        gaps = (0, 0, 0), spread(1, i - top), spread(2, j - left), (0, 0, 0)
        total += lax.pad(jnp.where(winner == place, grad, 0), zero, gaps)
    return (total,)


max_pool.defvjp(_forward, _backward)


def max_pool_to(x: Array, size: int) -> Array:
    """To `size` x `size`, over the smallest windows that cover equal shares of each side."""
    for axis in 1, 2:
        side = x.shape[axis]
        first = np.array([i * side // size for i in range(size)])
        last = np.array([math.ceil((i + 1) * side / size) - 1 for i in range(size)])
        # Row `k` picks each window's kth pixel, and the last one again if the window is short.
        picks = np.minimum(first[None] + np.arange((last - first).max() + 1)[:, None], last[None])
        x = jnp.take(x, picks, axis, mode="clip").max(axis)
    return x


def block_sums(x: Array, side: int) -> Array:
    """The sum of each square in the last two axes, of which those at the edge may be partial."""
    x = jnp.pad(x, [(0, 0)] * (x.ndim - 2) + [(0, -length % side) for length in x.shape[-2:]])
    x = x.reshape(*x.shape[:-2], x.shape[-2] // side, side, x.shape[-1] // side, side)
    x = x.astype(jnp.uint16 if x.dtype == jnp.uint8 and side <= 16 else jnp.float32)
    first, *others = (x[..., i, :, j] for i, j in np.ndindex(side, side))
    return sum(others, first)
