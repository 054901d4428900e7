"""Envs that Python steps, when a compiled program calls back."""

import time
from abc import ABC, abstractmethod

import jax
import numpy as np
from jax import Array

from rljax.envs.action_spaces import ContinuousActions
from rljax.envs.infos import Infos
from rljax.envs.interface import Outcome, Simulators
from rljax.envs.spec import EnvSpec
from rljax.envs.success import UNTOLD


class Host(ABC):
    """Steps a batch of envs on NumPy arrays."""

    overlaps = False
    """Whether they work between `start` and `wait`, which is then worth a second callback."""

    @abstractmethod
    def start(self, action: np.ndarray | None) -> None:
        """Begin a step, or without an action, new episodes."""

    @abstractmethod
    def wait(self) -> tuple[Outcome, Infos]:
        """Finish it. The arrays may be used again by the next step."""

    @abstractmethod
    def render(self) -> np.ndarray | None: ...

    @abstractmethod
    def close(self) -> None: ...


def blank(spec: EnvSpec, size: int) -> Outcome:
    """Arrays for a step, in which every row is idle."""
    frames = jax.tree.map(lambda field: np.zeros((size, *field.shape), field.dtype), spec.raw)
    mask = None
    if spec.mask == "info" and not isinstance(spec.actions, ContinuousActions):
        mask = np.ones((size, spec.actions.total), bool)
    terminated, truncated, over = np.zeros((3, size), bool)
    idle, lives = np.ones(size, bool), np.zeros(size, np.int32)
    reward, success = np.zeros(size, np.float32), np.full(size, UNTOLD)
    return Outcome(frames, reward, terminated, truncated, over, mask, idle, lives, success)


class Hosted(Simulators):
    """After an exception every row is idle, and so the end of no transition."""

    def __init__(self, spec: EnvSpec, size: int, host: Host) -> None:
        super().__init__(size)
        self._host, self._blank, self._under_way = host, blank(spec, size), False
        self._seconds = 0.0
        sent = jax.eval_shape(lambda: spec.actions.to_env(spec.actions.zeros(size)))
        self._token = np.zeros((), bool) if host.overlaps else np.zeros(sent.shape, sent.dtype)

    def reset(self, nonce: int) -> np.ndarray:
        if self._under_way:  # a program ends with a step that must be collected before any other
            self._host.wait()
        self._host.start(None)
        self._under_way = True
        return self._token.copy()

    def recv(self, token: Array) -> tuple[Array, Outcome]:
        outcome = self.callbacks(self._finish, self._blank, token)
        return outcome.idle[0] if self._host.overlaps else token, outcome

    def send(self, token: Array, action: Array) -> Array:
        if not self._host.overlaps:
            return action  # the token holds it for `recv`
        return self.callbacks(self._send, self._token, token, action)

    def seconds(self) -> float:
        return self._seconds

    def render(self) -> np.ndarray | None:
        return self._host.render()

    def close(self) -> None:
        self._host.close()

    def _send(self, _: np.ndarray, action: np.ndarray) -> bool:
        started = time.perf_counter()
        self._host.start(action)
        self._under_way = True
        self._seconds += time.perf_counter() - started
        return True  # something for the learner to wait for

    def _finish(self, held: np.ndarray) -> Outcome:
        started = time.perf_counter()
        if not self._under_way:
            self._host.start(held)
        self._under_way = False
        outcome, infos = self._host.wait()
        self._seconds += time.perf_counter() - started
        self.infos.add(infos, outcome.over)
        return outcome
