"""What every public function here has in common."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

_STATIC = {"n", "huber_param", "stop_target_gradients", "use_stop_gradient"}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """`jax.jit`, with arguments made arrays, and any float of under 32 bits widened first."""
    signature = inspect.signature(function)

    @wraps(function)
    def widened(*positional: Any, **named: Any) -> Any:
        given = signature.bind(*positional, **named).arguments
        return function(**{k: v if k in _STATIC else _widen(v) for k, v in given.items()})

    jitted: Any = jax.jit(widened, static_argnames=_STATIC & set(signature.parameters), inline=True)
    return jitted


def _widen(value: Any) -> Array | None:
    if value is None:
        return None
    array = jnp.asarray(value)
    narrow = jnp.issubdtype(array.dtype, jnp.floating) and array.dtype.itemsize < 4
    return array.astype(jnp.float32) if narrow else array


def held(x: Array, stop: bool) -> Array:
    """`x`, through which no gradient flows if `stop`."""
    return lax.stop_gradient(x) if stop else x
