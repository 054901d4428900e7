"""The network of `search.yaml`."""

import flax.linen as nn
from jax import Array


class LikePyTorchs(nn.Module):
    """Dense layers whose first weights have a sixth of the variance of rljax's own."""

    sizes: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Array) -> Array:
        first_weights = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        for size in self.sizes:
            x = nn.relu(nn.Dense(size, kernel_init=first_weights)(x))
        return x
