"""Each env's own stream of random keys, as plain data that the host can make and save."""

import jax
import numpy as np
from jax import Array


def first_keys(seeds: np.ndarray, nonce: int) -> np.ndarray:
    return np.stack([seeds, np.full_like(seeds, nonce)], 1).astype(np.uint32)


def advance_key(data: Array) -> tuple[Array, Array]:
    """A stream's next data, and a key to use now."""
    kept, used = jax.random.split(jax.random.wrap_key_data(data, impl="threefry2x32"))
    return jax.random.key_data(kept), used
