"""FlashSAC's torso (Kim et al., 2026), and the unit norms that keep its steps in proportion."""

from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from rljax.networks.dense import Dense


class ResidualMLP(nn.Module):
    """BatchNorm and a linear layer, then residual blocks, then RMSNorm.

    A block widens its input and narrows it again, each time with BatchNorm and a ReLU. The batch's
    own statistics are used, and noted, while the `batch_stats` collection is mutable.

    Attributes:
        sizes: The width of each block. A linear layer comes wherever that changes.
        expansion: How many times wider a block is inside.
        dtype: The dtype of the matmuls. Parameters and statistics are always float32.
    """

    sizes: Sequence[int]
    expansion: int = 4
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """The features, `[batch, sizes[-1]]`.

        Args:
            x: The input, `[batch, inputs]`.
        """
        acting = not self.is_mutable_collection("batch_stats")

        def normalized(x: Array) -> Array:
            return nn.BatchNorm(acting, momentum=0.99, epsilon=1e-5)(x)

        def linear(x: Array, size: int) -> Array:
            return Dense(size, nn.initializers.lecun_normal(), self.dtype, use_bias=False)(x)

        if not self.sizes:
            return x
        x, width = normalized(x), None
        for size in self.sizes:
            x, width = x if size == width else linear(x, size), size
            inner = nn.relu(normalized(linear(x, self.expansion * size)))
            x += nn.relu(normalized(linear(inner, size)))
        return nn.RMSNorm()(x)


def with_unit_norms(params: Mapping[str, Any]) -> dict[str, Any]:
    """Flax parameters in which each unit's incoming weights have norm 1.

    A normalising layer's scale and bias together get the norm of as many ones as it has units.

    Args:
        params: A module's parameters, in which kernels are `[..., units]`.
    """
    own: dict[str, Any] = {
        k: with_unit_norms(x) if isinstance(x, Mapping) else x for k, x in params.items()
    }
    if not isinstance(kernel := own.get("kernel", {}), Mapping):
        squares = jnp.square(kernel).sum(range(kernel.ndim - 1), keepdims=True)
        own["kernel"] = kernel / jnp.sqrt(jnp.maximum(squares, 1e-16))
    elif not isinstance(own.get("scale", {}), Mapping):
        names = own.keys() & {"scale", "bias"}
        mean_square = sum(jnp.square(own[name]).mean() for name in sorted(names))
        own |= {name: own[name] / jnp.sqrt(jnp.maximum(mean_square, 1e-16)) for name in names}
    return own
