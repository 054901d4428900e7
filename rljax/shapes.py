"""Shape checks that stop a mistake from broadcasting into a plausible number.

An argument that is None was not given, and passes.
"""

import jax.numpy as jnp
from jax.typing import ArrayLike


def check_shapes(shape: tuple[int, ...], **arrays: ArrayLike | None) -> None:
    """Raise unless each array has `shape`."""
    for name, array in arrays.items():
        if array is not None and jnp.shape(array) != shape:
            raise ValueError(f"{name} has shape {jnp.shape(array)}, but should have {shape}.")


def check_shapes_or_scalars(shape: tuple[int, ...], **arrays: ArrayLike | None) -> None:
    """Raise unless each array has `shape` or is a scalar."""
    given = {name: array for name, array in arrays.items() if array is not None}
    check_shapes(shape, **{name: array for name, array in given.items() if jnp.ndim(array)})


def check_axes(shape: tuple[int | str, ...], **arrays: ArrayLike) -> None:
    """Raise unless each array has `shape`, in which an axis with a name may have any length."""
    for name, array in arrays.items():
        found = jnp.shape(array)
        pairs = zip(shape, found, strict=False)
        if len(found) != len(shape) or any(isinstance(a, int) and a != b for a, b in pairs):
            expected = ", ".join(map(str, shape))
            raise ValueError(f"{name} has shape {found}, but should have ({expected}).")


def check_shapes_or_shared(shape: tuple[int, ...], **arrays: ArrayLike) -> None:
    """Raise unless each array has `shape`, or is one vector that the whole batch shares."""
    for name, array in arrays.items():
        check_shapes(shape[-1:] if jnp.ndim(array) == 1 else shape, **{name: array})
