"""The training loop of an agent that learns from a dataset alone."""

from jax import Array, lax

from rljax.envs import Envs, Handle
from rljax.loop.episodes import Episodes
from rljax.loop.training_loop import LoopState, TrainingLoop


class OfflineLoop(TrainingLoop):
    """A step is a gradient step. The envs take none, so no episode ends."""

    def run(
        self, envs: Envs, carry: tuple[LoopState, Handle], length: Array
    ) -> tuple[tuple[LoopState, Handle], Episodes]:
        state, handle = carry
        state = lax.fori_loop(0, length, lambda _, state: self.learn(state), state)
        return (state, handle), Episodes.zeros(self.longest_chunk, self.seeds, self.task.num_envs)

    def _step(self, rows: Array, round: Array) -> Array:
        return round * self.agent.sampler.cadence.updates
