"""Where bfloat16 is worth using, and float32 that is float32 on every device."""

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from numpy._core._multiarray_umath import __cpu_features__


def precision_of(dtype: DTypeLike) -> str | None:
    """Left to itself, a float32 matmul is TF32 on a GPU and bfloat16 on a TPU.

    A CPU keeps all bits anyway, and takes a slower kernel if it is asked to.
    """
    return "highest" if dtype == jnp.float32 and jax.default_backend() != "cpu" else None


def fastest_image_dtype() -> DTypeLike:
    """The dtype in which a convolutional network trains fastest on the default device."""
    # XLA:CPU has bfloat16 matmul kernels from jax 0.12. Without them it is slower than float32.
    cpu_is_quick = jax.__version_info__ >= (0, 12) and __cpu_features__.get("AVX512BF16", False)
    return jnp.bfloat16 if jax.default_backend() != "cpu" or cpu_is_quick else jnp.float32
