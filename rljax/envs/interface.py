"""The interface of every back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from jax import Array

from rljax.envs.spec import EnvSpec
from rljax.errors import UsageError

Backend = Literal["auto", "envpool", "envpool-callback", "gymnasium"]

MAX_ENVS = 65_536


class TimeStep(NamedTuple):
    """What each env shows after a step.

    The step that ends an episode shows its final observation. The next one ignores its action and
    shows a new episode's `first` observation, with no reward.
    """

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    first: Array


class Score(NamedTuple):
    """The env's own account of a step, for reports: unclipped, and over all of a game's lives."""

    reward: Array
    over: Array


class Outcome(NamedTuple):
    """What a back end reports of a step."""

    observation: Any
    reward: Any
    terminated: Any
    truncated: Any
    raw_reward: Any
    over: Any
    broken: Any = False  # the env raised, and the rest means nothing


class Handle(NamedTuple):
    """What a program threads through its env calls, which keeps them in order."""

    token: Any  # the back end's own
    done: Any


class Envs(ABC):
    """A batch of envs. `recv` and `send` are traceable, and alternate after a `reset`.

    Keep this object alive for as long as a program that calls it is running.
    """

    def __init__(self, spec: EnvSpec, size: int) -> None:
        self.spec, self.size = spec, size
        self._used = False

    def reset(self) -> Handle:
        """Begin new episodes, from the host. The next `recv` shows their first observations."""
        token, self._used = self._reset(), True
        return Handle(token, np.ones(self.size, bool))

    def recv(self, handle: Handle) -> tuple[Handle, TimeStep, Score]:
        """Wait for the envs to finish their step."""
        token, outcome = self._recv(handle.token)
        timestep = TimeStep(*outcome[:4], first=handle.done | outcome.broken)
        done = outcome.terminated | outcome.truncated
        return Handle(token, done), timestep, Score(outcome.raw_reward, outcome.over)

    def send(self, handle: Handle, action: Array) -> Handle:
        """Start a step with the agent's actions, and return without waiting for it."""
        return handle._replace(token=self._send(handle.token, self.spec.actions.to_env(action)))

    def raise_error(self) -> None:  # noqa: B027
        """Raise what an env raised while a program ran, if anything."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _reset(self) -> Any: ...

    @abstractmethod
    def _recv(self, token: Any) -> tuple[Any, Outcome]: ...

    @abstractmethod
    def _send(self, token: Any, action: Array) -> Any: ...


@dataclass(frozen=True)
class Source:
    """A checked recipe for batches of one env."""

    spec: EnvSpec
    backend: Backend
    make: Callable[[Sequence[int], int | None], Envs]
    max_envs: int = MAX_ENVS

    def check_size(self, size: int) -> None:
        if size > self.max_envs:
            raise UsageError(
                f"{size:,} copies of {self.spec.name} are over the limit of {self.max_envs:,}. "
                "Lower num_envs or num_seeds."
            )

    def open(self, seeds: Sequence[int], step_cap: int | None = None) -> Envs:
        """One env per seed. Episodes are also truncated at `step_cap`."""
        self.check_size(len(seeds))
        return self.make(seeds, step_cap)
