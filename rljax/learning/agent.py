"""What the loop asks of an agent."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from jax import Array

from rljax.envs import EnvSpec
from rljax.replay import Ring

Metrics = dict[str, Array]


class Task(NamedTuple):
    """What one seed of an agent faces."""

    spec: EnvSpec
    num_envs: int  # rows of a batch
    total_steps: int
    slots_per_env: int = 1  # rows for each real env, of which all but one are idle
    warm: bool = False  # whether it begins with weights that have learned already

    @property
    def row_steps(self) -> int:
        """Env steps in one step of the whole batch."""
        return self.num_envs // self.slots_per_env

    @property
    def total_rows(self) -> int:
        """Steps of the whole batch of envs in the run."""
        return math.ceil(self.total_steps / self.row_steps)

    def ring_rows(self, capacity: int) -> int:
        """Rows per env in the ring of an agent with that capacity. A short run needs fewer."""
        return min(capacity, self.total_rows)


class Cadence(NamedTuple):
    """When to learn: once each env has `rows` stored, `(rows - start) * rate` rounds are due."""

    start: int
    rate: Fraction
    updates: int  # gradient steps in one round


class Memory(NamedTuple):
    """What a policy carries through an episode: `size` floats for each env, at first zeros."""

    size: int = 0
    observe: Callable[[Any, Array, Any, Array], tuple[Array, Any]] = (
        lambda params, memory, observation, first: (memory, observation)
    )
    """(params, memory, observation, first) -> (memory, what `policy` and `value` then get)"""


class Agent(NamedTuple):
    """Pure functions of one seed's state, which is any pytree with a `params` field.

    `step` counts env steps and `round` earlier calls of `learn`. Observations are
    `[batch, stack, *frame]`, or pytrees of such arrays.
    Actions are indices from 0, or flat vectors in [-1, 1].
    """

    init: Callable[[Array], Any]
    """key -> state"""
    act: Callable[[Any, Any, Array, Array, Array], tuple[Any, Array, Any]]
    """(state, observation, first, step, key) -> (state, action, extras to store in the row)"""
    learn: Callable[[Any, Ring, Array, Array, Array], tuple[Any, Metrics]]
    """(state, ring, step, round, key) -> (state, scalars). A non-finite loss fails the seed."""
    policy: Callable[[Any, Any], Array]
    """(params, observation) -> greedy action"""
    value: Callable[[Any, Any], Array]
    """(params, observation) -> state value"""
    cadence: Cadence
    capacity: int
    """Rows per env that the ring must keep."""
    stored: Callable[[Any, Ring], Any] = lambda state, ring: state
    """(state, ring) -> state, after each row is added"""
    memory: Memory = Memory()
    sample_policy: Callable[[Any, Any, Array], Array] | None = None
    """(params, observation, key) -> an action drawn from a policy that is `stochastic`"""
