"""What each back end provides."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.spaces import Dict, Space
from jax import Array

from rljax.envs.callbacks import Callbacks
from rljax.envs.env_options import BackendName
from rljax.envs.infos import InfoLog
from rljax.envs.spec import EnvSpec
from rljax.envs.success import UNTOLD
from rljax.replay.hindsight import ACHIEVED

MAX_ENVS = 65_536
NO_LIMIT = 2**31 - 1


class Outcome(NamedTuple):
    """A step of a batch of envs, unshaped. The step after an episode's last starts the next."""

    observation: Any  # in the structure and dtypes of the spec's `raw`
    reward: Any
    terminated: Array | np.ndarray
    truncated: Array | np.ndarray
    over: Any  # whether the env's own episode ended, which a lost life alone does not do
    mask: Any = None  # from the info, `[env, actions]`
    idle: Any = False  # whether the row belongs to no episode
    lives: Any = 0  # in Atari
    success: Any = UNTOLD  # from the info, which counts only where the episode is over


class Use(NamedTuple):
    """What a batch of envs is for."""

    step_cap: int | None = None  # in an agent's steps; only evaluation has one
    render: bool = False

    @property
    def evaluating(self) -> bool:
        return self.step_cap is not None

    def limit(self, own: int | None, repeat: int) -> int:
        """The env steps at which to truncate, given the env's `own` limit."""
        return min(own or NO_LIMIT, (self.step_cap or sys.maxsize) * repeat)


class Simulators(ABC):
    """A batch of envs. `recv` and `send` are traceable, and alternate after a `reset`.

    Each takes the token that the call before it returned, which keeps them in order.
    """

    can_be_saved = False
    """Whether the token holds all of the envs' state, so that a checkpoint can save it."""

    def __init__(self, size: int) -> None:
        self.size, self.callbacks, self.infos = size, Callbacks(), InfoLog(size)

    @abstractmethod
    def reset(self, nonce: int) -> Any:
        """Begin new episodes, from the host. Envs that keep no state vary theirs by `nonce`."""

    @abstractmethod
    def recv(self, token: Any) -> tuple[Any, Outcome]: ...

    @abstractmethod
    def send(self, token: Any, action: Array) -> Any: ...

    def taken(self, token: Any, action: Array) -> Array:
        """What the envs would do if they were sent `action`, within an episode."""
        return action

    def seconds(self) -> float:
        """How long they have worked, apart from the program. Envs within it count nothing."""
        return 0.0

    def render(self) -> np.ndarray | None:
        """The first env's picture, `[height, width, 3]`, after a `recv`, if it can draw one."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the envs hold."""


class TimeLimit(NamedTuple):
    steps: int
    origin: str  # what sets it


class GoalRules(NamedTuple):
    """The methods of Gymnasium's goal envs. Each takes an achieved goal, a desired one and info."""

    compute_reward: Callable[..., Any]
    compute_terminated: Callable[..., Any] | None
    dtype: Any  # in which they take goals

    @classmethod
    def of(cls, layers: Sequence[Any], observations: Space) -> Self | None:
        """Those of the outermost of an env's `layers` that has them."""
        rewards, endings = (
            [getattr(layer, name) for layer in layers if hasattr(type(layer), name)]
            for name in cls._fields[:2]
        )
        if not (rewards and isinstance(observations, Dict) and ACHIEVED in observations.spaces):
            return None
        return cls(rewards[0], next(iter(endings), None), observations[ACHIEVED].dtype)


@dataclass(frozen=True)
class Backend:
    """An env that has been checked, and how to make batches of it."""

    spec: EnvSpec
    name: BackendName
    make: Callable[[Sequence[int], Use], Simulators]
    time_limit: TimeLimit | None = None
    action_names: Callable[[], Sequence[str]] = tuple
    info_keys: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what the run should say of it
    problems: Callable[[], list[str]] = list  # looks for faults that would not stop a run
    layers: tuple[type, ...] = ()  # the classes of its wrappers, and last its own
    max_envs: int = MAX_ENVS
    size: int | None = None  # of a vector env, which cannot be chosen
    slots_per_env: int = 1  # rows of a batch for each env
    reusable: bool = True  # whether a second batch can run beside the first
    goal_rules: GoalRules | None = None
