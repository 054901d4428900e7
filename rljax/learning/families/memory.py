"""A recurrent core: its options, and how a Q-network uses it."""

from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.options.marks import DEFINING, needs
from rljax.networks import GRU, LSTM, Network
from rljax.options import SmallCount
from rljax.replay import Recalled


class MemoryOptions(AgentOptions):
    """The options of an agent that can remember."""

    recurrent: Annotated[Literal["gru", "lstm"] | None, DEFINING] = None
    """gru or lstm: a core after the torso, which remembers within an episode."""
    memory_size: Annotated[SmallCount, needs("recurrent", "set")] = 64
    """Width of that core."""
    sequence_length: Annotated[SmallCount, needs("recurrent", "set")] = 16
    """Steps through which its gradients flow."""

    def core(self) -> GRU | LSTM:
        """A new core of the kind that `recurrent` names."""
        return (GRU if self.recurrent == "gru" else LSTM)(self.memory_size)


class RecurrentNetwork(Network):
    """It takes `Recalled` observations. A plain one counts as its episode's first."""

    core: GRU | LSTM

    def features(self, observation: Any) -> Array:
        return self.remember(observation)[1]

    def remember(self, observation: Any) -> tuple[Array, Array]:
        """The memory after each sequence, and the core's output for each observation."""
        if not isinstance(observation, Recalled):
            batch = len(jax.tree.leaves(observation)[0])
            observation = Recalled.now(self.core.initial(batch), observation, jnp.ones(batch, bool))
        memory, burn_in = observation.memory, observation.burn_in
        if burn_in:
            memory = lax.stop_gradient(self._unroll(memory, observation, slice(burn_in))[0])
        memory, outputs = self._unroll(memory, observation, slice(burn_in, None))
        chosen = jnp.take_along_axis(outputs, observation.position[..., None] - burn_in, 1)
        return memory, chosen.reshape(-1, chosen.shape[-1])

    def _unroll(self, memory: Array, recalled: Recalled, steps: slice) -> tuple[Array, Array]:
        """The outputs are `[sequence, step, features]`."""
        first = recalled.first[:, steps]
        seen = jax.tree.map(lambda x: x[:, steps].reshape(first.size, *x.shape[2:]), recalled.steps)
        features = self.torso(seen).reshape(*first.shape, -1)
        if first.shape[1] == 1:  # as in acting, which then needs no loop
            memory, output = self.core(memory, features[:, 0], first[:, 0])
            return memory, output[:, None]
        memory, outputs = self.core(memory, features.swapaxes(0, 1), first.T)
        return memory, outputs.swapaxes(0, 1)
