"""What an agent is given, what it keeps, and what it reports."""

import math
from typing import Any, NamedTuple

import optax
from jax import Array

from rljax.envs import EnvSpec
from rljax.envs.goals import Goals
from rljax.errors import UsageError

Metrics = dict[str, Array]


class Task(NamedTuple):
    """What one seed of an agent faces.

    Attributes:
        spec: The env's observations and actions.
        num_envs: Slots in a batch of envs.
        total_steps: Env steps in the run.
        slots_per_env: Slots for each real env, of which all but one are idle.
        warm: Whether it begins with weights that have learned already.
        goals: For hindsight, what the env would pay for other goals.
        data_rows: Rows of the ring that a dataset fills before the first step.
    """

    spec: EnvSpec
    num_envs: int
    total_steps: int
    slots_per_env: int = 1
    warm: bool = False
    goals: Goals | None = None
    data_rows: int = 0

    @property
    def row_steps(self) -> int:
        """Env steps in one step of the whole batch."""
        return self.num_envs // self.slots_per_env

    @property
    def total_rows(self) -> int:
        """Steps of the whole batch of envs in the run."""
        return math.ceil(self.total_steps / self.row_steps)

    def ring_rows(self, capacity: int) -> int:
        """Rows per env in the ring of a sampler with that `capacity`. A short run needs fewer."""
        return min(capacity, self.data_rows + self.total_rows)


class TermState(NamedTuple):
    params: Any
    opt_state: optax.OptState


class State(NamedTuple):
    """All that one seed of an agent has learned.

    Attributes:
        params: What a policy needs: each network's flax variables, with its statistics.
        opt_state: The optimiser's.
        target_params: The target networks' variables, or None.
        terms: The `params` and `opt_state` of each extra term, by name.
        own: Anything else that the algorithm keeps.
    """

    params: Any
    opt_state: Any = None
    target_params: Any = None
    terms: dict[str, TermState] = {}  # noqa: RUF012
    own: Any = None

    @property
    def weights(self) -> dict[str, Any]:
        """What a run hands on, and `Agent.init` takes: `params`, and those of any `terms`."""
        terms = {name: term.params for name, term in self.terms.items() if term.params}
        return {"params": self.params} | ({"terms": terms} if terms else {})


class Report(NamedTuple):
    """What a step of learning tells the loop.

    Attributes:
        vital: Scalars to log that fail the seed if they are not finite, such as the loss.
        metrics: Other scalars to log.
        priority: How badly each sample of the batch fitted, for prioritised replay.
        diagnostics: Scalars that are logged unless a metric has their name, or a run declines.
    """

    vital: Metrics = {}  # noqa: RUF012
    metrics: Metrics = {}  # noqa: RUF012
    priority: Any = None
    diagnostics: Metrics = {}  # noqa: RUF012

    def join(self, other: Report) -> Report:
        """This report, with the scalars of `other` too."""
        joined(self.vital, self.metrics, other.vital, other.metrics)
        return Report(
            self.vital | other.vital,
            self.metrics | other.metrics,
            self.priority,
            self.diagnostics | other.diagnostics,
        )


def joined(*groups: Metrics) -> Metrics:
    """All of the metrics. None may hide another."""
    result: Metrics = {}
    for group in groups:
        if taken := result.keys() & group.keys():
            raise UsageError(f"A metric called {min(taken)} is already logged. Rename yours.")
        result |= group
    return result
