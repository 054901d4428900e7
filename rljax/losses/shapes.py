"""Shape checks that stop a mistake from broadcasting into a plausible loss."""

import jax.numpy as jnp
from jax.typing import ArrayLike


def check_shapes(shape: tuple[int, ...], **arrays: ArrayLike) -> None:
    """Raise unless each array has `shape`."""
    for name, array in arrays.items():
        if jnp.shape(array) != shape:
            raise ValueError(f"{name} has shape {jnp.shape(array)}, but should have {shape}.")


def check_shapes_or_scalars(shape: tuple[int, ...], **arrays: ArrayLike) -> None:
    """Raise unless each array has `shape` or is a scalar."""
    check_shapes(shape, **{name: array for name, array in arrays.items() if jnp.ndim(array)})
