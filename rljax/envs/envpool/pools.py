"""envpool's C++ envs, called from inside the XLA program or through Python."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import psutil
from jax import Array

from rljax.envs.hosted import Host
from rljax.envs.infos import Infos, by_env
from rljax.envs.interface import NO_LIMIT, Outcome, Simulators
from rljax.envs.spec import EnvSpec, Field, pick
from rljax.envs.success import success_in


def xla_calls_work(pool_spec: Any) -> bool:
    """Whether envpool's own XLA calls can run this env on the default device."""
    device = jax.devices()[0]
    has_kernels = device.platform == "cpu" or "cuda" in device.client.platform_version.lower()
    arrays = [*pool_spec.state_array_spec.values(), *pool_spec.action_array_spec.values()]
    has_fixed_shapes = all(-1 not in array.shape[1:] for array in arrays)
    return sys.platform == "linux" and has_kernels and has_fixed_shapes


def _outcome(spec: EnvSpec, step: tuple) -> Outcome:
    observation, reward, terminated, truncated, info = step
    atari = "lives" in info and "terminated" in info

    def shaped(field: Field, x: Array | np.ndarray) -> Array | np.ndarray:
        x = x.transpose(0, 2, 3, 1) if atari and field.channel_axis == -1 else x
        return x.reshape(len(reward), *field.shape).astype(field.dtype)

    if isinstance(spec.raw, Field):
        observation = shaped(spec.raw, observation)
    else:
        observation = jax.tree.map(shaped, spec.raw, pick(spec.raw, observation))
    mask = info[spec.mask_key].reshape(len(reward), -1) != 0 if spec.mask == "info" else None
    over = truncated | (terminated & (info["terminated"] > 0) if atari else terminated)
    lives = info["lives"] if atari else 0
    success = success_in(info, reward.shape)
    return Outcome(observation, reward, terminated, truncated, over, mask, False, lives, success)


def _in_32_bits(x: Array) -> Array:
    return x.astype(f"{x.dtype.kind}4") if x.dtype.itemsize == 8 else x


def _picture(pool: Any) -> np.ndarray | None:
    return pool.render()[0] if pool.render_mode else None


def _thread_seconds() -> dict[int, float]:
    return {x.id: x.user_time + x.system_time for x in psutil.Process().threads()}


class XlaPool(Simulators):
    """The program calls envpool's C++ directly, and Python is not involved.

    MuJoCo's numbers have 64 bits. Without x64, XLA would hand them buffers of half the size, so it
    is on for the calls and the casts beside them, and nowhere else.
    """

    def __init__(self, spec: EnvSpec, make: Callable[[], Any], logged: Sequence[str]) -> None:
        others, pool = _thread_seconds(), make()
        self._threads = _thread_seconds().keys() - others.keys()
        super().__init__(len(pool))
        self._spec, self._pool, self._logged, self._used = spec, pool, logged, False
        with jax.enable_x64(True):
            self._handle, self._recv, self._send, _ = pool.xla()
        *_, action = pool.spec.action_array_spec.values()
        self._action_dtype = action.dtype

    def reset(self, nonce: int) -> np.ndarray:
        if self._used:  # a program ends with a step that must be collected before any other
            self._pool.recv()
        self._pool.async_reset()
        self._used = True
        return self._handle.copy()

    def recv(self, token: Array) -> tuple[Array, Outcome]:
        with jax.enable_x64(True):
            # Without this barrier XLA:GPU may duplicate the call and silently train on garbage.
            token, step = jax.lax.optimization_barrier(self._recv(token))
            step = jax.tree.map(_in_32_bits, step)
        outcome = _outcome(self._spec, step)
        if self._logged:
            info = {key: step[-1][key] for key in self._logged}
            self.callbacks(self.infos.add_batch, (), info, outcome.over)
        return token, outcome

    def send(self, token: Array, action: Array) -> Array:
        with jax.enable_x64(True):
            return self._send(token, action.astype(self._action_dtype))

    def seconds(self) -> float:
        """The processor time of the pool's busiest thread, since the program reads no clock."""
        used = _thread_seconds()
        return max((used.get(thread, 0.0) for thread in self._threads), default=0.0)

    def render(self) -> np.ndarray | None:
        return _picture(self._pool)

    def close(self) -> None:
        del self._pool, self._recv, self._send  # only dropping a pool frees it


class PoolHost(Host):
    """Steps a pool from Python. Its threads still work while the device learns.

    `limit` is for an env that ignores envpool's own time limit, and otherwise `NO_LIMIT`.
    """

    overlaps = True

    def __init__(
        self, spec: EnvSpec, pool: Any, logged: Sequence[str], repeat: int, limit: int
    ) -> None:
        self._spec, self._pool, self._logged = spec, pool, logged
        self._repeat, self._limit = repeat, limit

    def start(self, action: np.ndarray | None) -> None:
        self._action = action
        if action is None:
            self._cut = np.zeros(0, int)  # the envs that we truncated, and must reset ourselves
            self._pool.async_reset()
        elif not len(self._cut):
            self._pool.send(action)

    def wait(self) -> tuple[Outcome, Infos]:
        step = self._step if len(self._cut) else self._pool.recv()
        if self._repeat > 1 or self._limit < NO_LIMIT:
            self._step: tuple = self._finished(jax.tree.map(np.array, step))
            step = self._step
        envs = range(len(step[1])) if self._logged else ()
        infos = by_env({key: step[-1][key] for key in self._logged}, envs)
        return _outcome(self._spec, step), infos

    def _finished(self, step: tuple) -> tuple:
        """Steps only the envs that are within an episode. A whole pool would run past its ends."""
        _, rewards, terminated, truncated, info = step

        def put(ids: np.ndarray, part: tuple) -> None:
            for whole, new in zip(jax.tree.leaves(step), jax.tree.leaves(part), strict=True):
                whole[ids] = new

        def advance(ids: np.ndarray) -> None:
            if len(ids) and self._action is not None:
                put(ids, self._pool.step(self._action[ids], ids))

        if len(self._cut):
            advance(np.setdiff1d(np.arange(len(rewards)), self._cut))
            observation, reset_info = self._pool.reset(self._cut.astype(np.int32))
            put(self._cut, (observation, 0, False, False, reset_info))
        time = info["elapsed_step"]
        for _ in range(self._repeat - 1):
            ids = np.flatnonzero(~(terminated | truncated) & (time > 0) & (time < self._limit))
            earned = rewards[ids]
            advance(ids)
            rewards[ids] += earned
        self._cut = np.flatnonzero(~(terminated | truncated) & (time >= self._limit))
        truncated[self._cut] = True
        return step

    def render(self) -> np.ndarray | None:
        return _picture(self._pool)

    def close(self) -> None:
        del self._pool
