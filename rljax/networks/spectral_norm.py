"""Spectral normalisation (Miyato et al., 2018), by one step of power iteration for each update."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, lax

_FIRST_STEPS = 15


class SpectralNorm(nn.Module):
    """Divides a kernel, `[..., outputs]`, by the most that it can stretch its input.

    The output direction in which it does so is a statistic, which moves only in training.
    """

    @nn.compact
    def __call__(self, kernel: Array) -> Array:
        matrix = kernel.reshape(-1, kernel.shape[-1])

        def first_direction() -> Array:
            start = jnp.ones(matrix.shape[1], jnp.float32)
            return lax.fori_loop(0, _FIRST_STEPS, lambda _, x: _unit(_stretched(matrix, x)), start)

        direction = self.variable("batch_stats", "direction", first_direction)
        stretched = _stretched(matrix, direction.value)
        if self.is_mutable_collection("batch_stats"):
            direction.value = _unit(stretched)
        return kernel / jnp.linalg.norm(stretched)


def _stretched(matrix: Array, direction: Array) -> Array:
    """The output for the unit input that goes furthest in `direction`."""
    # Sums of products are exact in float32 on every device, where a matmul may not be.
    best_input = lax.stop_gradient(_unit((matrix * direction[None]).sum(1)))
    return (matrix * best_input[:, None]).sum(0)


def _unit(x: Array) -> Array:
    return x / jnp.linalg.norm(x)
