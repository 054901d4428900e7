"""Gymnasium envs, stepped in this process."""

from collections.abc import Callable, Sequence

import gymnasium
import jax
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from jax import Array

from rljax.envs.callbacks import CallbackEnvs
from rljax.envs.interface import Outcome
from rljax.envs.spec import EnvSpec
from rljax.errors import UsageError


class GymnasiumEnvs(CallbackEnvs):
    """One callback per step: `send` only holds the actions, and `recv` steps the envs."""

    def __init__(
        self, spec: EnvSpec, make: Callable[[], gymnasium.Env], seeds: Sequence[int]
    ) -> None:
        super().__init__(spec, len(seeds))
        self._envs = SyncVectorEnv([make] * self.size, autoreset_mode=AutoresetMode.NEXT_STEP)
        if len({id(env.unwrapped) for env in self._envs.envs}) < self.size:
            raise UsageError(f"{spec.name} returns the same env each time. It must make a new one.")
        self._seeds: list[int | None] = list(seeds)
        self._first_observations: np.ndarray | None = None

    def close(self) -> None:
        self._envs.close()

    def _reset(self) -> np.ndarray:
        # After the first reset, each env goes on with its own random stream.
        self._first_observations, _ = self._envs.reset(seed=None if self._used else self._seeds)
        actions = self.spec.actions
        held = jax.eval_shape(lambda: actions.to_env(actions.zeros(self.size)))
        return np.zeros(held.shape, held.dtype)

    def _recv(self, token: Array) -> tuple[Array, Outcome]:
        return token, self._call(self._step, self._broken, token)

    def _send(self, token: Array, action: Array) -> Array:
        return action

    def _step(self, action: np.ndarray) -> Outcome:
        if self._first_observations is not None:
            observation, self._first_observations = self._first_observations, None
            return self._broken._replace(observation=observation, broken=False)
        action = action.astype(self._envs.single_action_space.dtype)
        observation, reward, terminated, truncated, _ = self._envs.step(action)
        return Outcome(observation, reward, terminated, truncated, reward, terminated | truncated)
