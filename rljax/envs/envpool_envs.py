"""envpool's C++ envs, called from inside the XLA program or through Python."""

import sys
from typing import Any

import jax
import numpy as np
from jax import Array

from rljax.envs.callbacks import CallbackEnvs
from rljax.envs.interface import Envs, Outcome
from rljax.envs.spec import EnvSpec


def xla_calls_work(pool_spec: Any) -> bool:
    """Whether envpool's own XLA calls can run this env on the default device."""
    device = jax.devices()[0]
    has_kernels = device.platform == "cpu" or "cuda" in device.client.platform_version.lower()
    arrays = [*pool_spec.state_array_spec.values(), *pool_spec.action_array_spec.values()]
    # With x64 off, XLA would hand a 64-bit field a buffer of half the size, and envpool crashes.
    plain = all(np.dtype(a.dtype).itemsize <= 4 and -1 not in a.shape[1:] for a in arrays)
    return sys.platform == "linux" and has_kernels and plain


def _outcome(spec: EnvSpec, step: tuple) -> Outcome:
    observation, reward, terminated, truncated, info = step
    observation = observation.reshape(len(reward), *spec.frame_shape).astype(spec.frame_dtype)
    raw_reward, over = reward, terminated | truncated
    if "lives" in info:  # Atari, where `reward` may be clipped and `terminated` per life
        raw_reward, over = info["reward"], truncated | (terminated & (info["terminated"] > 0))
    return Outcome(observation, reward, terminated, truncated, raw_reward, over)


def _restart(pool: Any, used: bool) -> None:
    if used:  # a program ends with a step under way, which must be collected before any other
        pool.recv()
    pool.async_reset()


class XlaPool(Envs):
    """The program calls envpool's C++ directly, and Python is not involved."""

    def __init__(self, spec: EnvSpec, pool: Any) -> None:
        super().__init__(spec, len(pool))
        self._pool = pool
        self._handle, self._xla_recv, self._xla_send, _ = pool.xla()

    def close(self) -> None:
        del self._pool, self._xla_recv, self._xla_send  # only dropping a pool frees it

    def _reset(self) -> np.ndarray:
        _restart(self._pool, self._used)
        return self._handle.copy()

    def _recv(self, token: Array) -> tuple[Array, Outcome]:
        # Without this barrier XLA:GPU may duplicate the call and silently train on garbage.
        token, step = jax.lax.optimization_barrier(self._xla_recv(token))
        return token, _outcome(self.spec, step)

    def _send(self, token: Array, action: Array) -> Array:
        return self._xla_send(token, action)


class CallbackPool(CallbackEnvs):
    """Two callbacks per step, so that the device still learns while the pool's threads step."""

    def __init__(self, spec: EnvSpec, pool: Any) -> None:
        super().__init__(spec, len(pool))
        self._pool = pool

    def close(self) -> None:
        del self._pool

    def _reset(self) -> np.ndarray:
        _restart(self._pool, self._used)
        return np.zeros((), bool)

    def _recv(self, token: Array) -> tuple[Array, Outcome]:
        return token, self._call(lambda: _outcome(self.spec, self._pool.recv()), self._broken)

    def _send(self, token: Array, action: Array) -> Array:
        def send(action: np.ndarray) -> bool:
            self._pool.send(action)
            return True  # something for the learner to wait for

        return self._call(send, np.False_, action)
