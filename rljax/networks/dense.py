"""A dense layer whose gradient is written in the form that XLA runs fastest."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

# Rounding a whole kernel costs more than it saves on fewer rows than this.
_FEWEST_ROWS_TO_ROUND = 16


class Dense(nn.Module):
    """`flax.linen.Dense` for `[batch, features]`. It has no forward-mode derivative."""

    features: int
    kernel_init: nn.initializers.Initializer
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.features), jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.features,), jnp.float32)
        dtype = self.dtype if len(x) >= _FEWEST_ROWS_TO_ROUND else jnp.float32
        return affine(x.astype(dtype), kernel, bias)


@jax.custom_vjp
def affine(x: Array, kernel: Array, bias: Array) -> Array:
    return x @ kernel.astype(x.dtype) + bias[None].astype(x.dtype)


def parameter_grads(x: Array, grad: Array) -> tuple[Array, Array]:
    """The gradients of `affine`'s kernel and bias, summed in float32."""
    # JAX's own rule gives the kernel's gradient transposed. Under `vmap` XLA:CPU leaves it so, and
    # the optimiser reads it against the grain. Only tall float32 input is quicker that way round.
    if x.dtype == jnp.float32 and len(x) > 1_024:
        kernel_grad = lax.optimization_barrier(_contract(grad, x, 0, jnp.float32)).T
    else:
        kernel_grad = _contract(x, grad, 0, jnp.float32)
    return kernel_grad, grad.astype(jnp.float32).sum(0)


def _contract(a: Array, b: Array, axis: int, dtype: DTypeLike) -> Array:
    return lax.dot_general(a, b, (((axis,), (axis,)), ((), ())), preferred_element_type=dtype)


def _forward(x: Array, kernel: Array, bias: Array) -> tuple[Array, tuple[Array, Array]]:
    return affine(x, kernel, bias), (x, kernel)


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array, Array]:
    x, kernel = saved
    return _contract(grad, kernel.astype(x.dtype), 1, x.dtype), *parameter_grads(x, grad)


affine.defvjp(_forward, _backward)
