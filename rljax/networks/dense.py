"""Dense layers, whose gradient is written in the form that XLA runs fastest."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from rljax.networks.precision import precision_of

# Rounding a whole kernel costs more than it saves on fewer rows than this.
_FEWEST_ROWS_TO_ROUND = 64


class Dense(nn.Module):
    """`flax.linen.Dense`, but without a forward-mode derivative."""

    features: int
    kernel_init: nn.initializers.Initializer
    dtype: DTypeLike = jnp.float32  # of the arithmetic; parameters are always float32
    bias_init: nn.initializers.Initializer = nn.initializers.zeros
    use_bias: bool = True

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.features), jnp.float32)
        bias = jnp.zeros(self.features, jnp.float32)
        if self.use_bias:
            bias = self.param("bias", self.bias_init, (self.features,), jnp.float32)
        rows = x.reshape(-1, x.shape[-1]).astype(self.dtype)
        return _affine(rows, kernel, bias).reshape(*x.shape[:-1], self.features)


class NoisyDense(nn.Module):
    """A dense layer with learned, factorised noise on its weights (Fortunato et al., 2018).

    One draw from the `noise` random stream serves the whole batch. Without it there is no noise.

    Attributes:
        features: The size of the output.
        sigma: The noise's scale starts at this over the root of the number of inputs.
        dtype: The dtype of the arithmetic. Parameters are always float32.
    """

    features: int
    sigma: float = 0.5
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """The output, `[*batch, features]`.

        Args:
            x: The input, `[*batch, inputs]`.
        """
        inputs = x.shape[-1]
        uniform = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        result = Dense(self.features, uniform, self.dtype, name="mean")(x)
        if not (self.has_rng("noise") or self.is_initializing()):
            return result
        scale = nn.initializers.constant(self.sigma / inputs**0.5)
        normal = jax.random.normal(self.make_rng("noise"), (inputs + self.features,), jnp.float32)
        noise = jnp.expand_dims(jnp.sign(normal) * jnp.sqrt(jnp.abs(normal)), range(x.ndim - 1))
        before, after = jnp.split(noise.astype(result.dtype), [inputs], -1)
        # Scaling the input and the output is the outer product of noise, without forming it.
        spread = Dense(self.features, scale, self.dtype, scale, name="sigma")(x * before)
        return result + spread * after


def affine(x: Array, kernel: Array, bias: Array) -> Array:
    return _times(x, kernel, 0) + bias[None].astype(x.dtype)


def _times(x: Array, kernel: Array, axis: int) -> Array:
    """Contract the rows of `x` with that axis of `kernel`. The result has the dtype of `x`."""
    dtype = x.dtype if len(x) >= _FEWEST_ROWS_TO_ROUND else jnp.float32
    operands = x.astype(dtype), kernel.astype(dtype)
    return jnp.tensordot(*operands, (1, axis), precision=precision_of(x.dtype)).astype(x.dtype)


def parameter_grads(x: Array, grad: Array) -> tuple[Array, Array]:
    """The gradients of `affine`'s kernel and bias, summed in float32."""
    # JAX's own rule gives the kernel's gradient transposed. Under `vmap` XLA:CPU leaves it so, and
    # the optimiser reads it against the grain. Only tall float32 input is quicker that way round.
    if x.dtype == jnp.float32 and len(x) > 1_024:
        kernel_grad = lax.optimization_barrier(_over_rows(grad, x)).T
    else:
        kernel_grad = _over_rows(x, grad)
    return kernel_grad, grad.astype(jnp.float32).sum(0)


def _over_rows(a: Array, b: Array) -> Array:
    precision = precision_of(a.dtype)
    return jnp.tensordot(a, b, (0, 0), precision=precision, preferred_element_type=jnp.float32)


def _forward(x: Array, kernel: Array, bias: Array) -> tuple[Array, tuple[Array, Array]]:
    return affine(x, kernel, bias), (x, kernel)


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array, Array]:
    x, kernel = saved
    return _times(grad, kernel, 1), *parameter_grads(x, grad)


_affine = jax.custom_vjp(affine)
_affine.defvjp(_forward, _backward)
