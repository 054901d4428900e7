"""Random shifts of pictures (Kostrikov et al., 2021)."""

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array, lax


def random_shift(key: PRNGKey, stacks: Array, most: int, channels_last: bool = False) -> Array:
    """Each stack moved as a whole, by up to `most` pixels along each side. Its edges repeat.

    Args:
        key: A random key.
        stacks: `[batch, ..., height, width]`, perhaps with channels after that.
        most: The furthest that a picture moves in each direction.
        channels_last: Whether the last axis holds the channels.
    """
    rows = stacks.ndim - 2 - channels_last
    margins = [(most, most) if axis in (rows, rows + 1) else (0, 0) for axis in range(stacks.ndim)]

    def cropped(padded: Array, corner: Array) -> Array:
        start = [0] * (rows - 1) + [corner[0], corner[1]] + [0] * channels_last
        return lax.dynamic_slice(padded, start, stacks.shape[1:], allow_negative_indices=False)

    corners = jax.random.randint(key, (len(stacks), 2), 0, 2 * most + 1)
    return jax.vmap(cropped)(jnp.pad(stacks, margins, "edge"), corners)
