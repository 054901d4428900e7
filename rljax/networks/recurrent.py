"""Recurrent cores, whose memory is one array and starts from zero with each episode."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rljax.networks.precision import precision_of
from rljax.shapes import check_shapes


class _Core(nn.Module):
    size: int

    @property
    def memory_size(self) -> int:
        """The length of one env's memory."""
        return self.size

    def initial(self, batch: int) -> Array:
        """An empty memory, `[batch, memory_size]`.

        Args:
            batch: The number of envs or sequences.
        """
        return jnp.zeros((batch, self.memory_size), jnp.float32)

    @nn.compact
    def __call__(self, memory: Array, x: Array, first: Array) -> tuple[Array, Array]:
        """The last memory, and each output: `[batch, size]` or `[time, batch, size]`.

        The memory is cleared before each input that is the `first` of an episode.

        Args:
            memory: The memory before the first input, `[batch, memory_size]`.
            x: The input, `[batch, features]` or `[time, batch, features]`.
            first: Which inputs begin an episode, `[batch]` or `[time, batch]`.
        """
        check_shapes(x.shape[:-1], first=first)
        check_shapes((x.shape[-2], self.memory_size), memory=memory)

        def step(core: _Core, memory: Array, x: Array, first: Array) -> tuple[Array, Array]:
            with jax.default_matmul_precision(precision_of(jnp.float32)):
                return core._step(jnp.where(first[:, None], 0, memory), x.astype(jnp.float32))

        if x.ndim == 2:
            return step(self, memory, x, first)
        unroll = nn.scan(step, variable_broadcast="params", split_rngs={"params": False})
        return unroll(self, memory, x, first)

    def _step(self, memory: Array, x: Array) -> tuple[Array, Array]:
        raise NotImplementedError


class GRU(_Core):
    """A gated recurrent unit (Cho et al., 2014).

    Attributes:
        size: The size of the output, which is also the memory.
    """

    def _step(self, memory: Array, x: Array) -> tuple[Array, Array]:
        return nn.GRUCell(self.size, name="cell")(memory, x)


class LSTM(_Core):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997).

    Attributes:
        size: The size of the output. The memory is twice as long: the cell, then the output.
    """

    @property
    def memory_size(self) -> int:
        return 2 * self.size

    def _step(self, memory: Array, x: Array) -> tuple[Array, Array]:
        cell, output = jnp.split(memory, 2, -1)
        parts, output = nn.OptimizedLSTMCell(self.size, name="cell")((cell, output), x)
        return jnp.concatenate(parts, -1), output
