"""The options of agents that predict a return as probabilities on evenly spaced atoms."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.learning.families.q_network import q_network
from rljax.learning.families.q_values import DeepQOptions
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.options.marks import DEFINING, Traced, Unused, needs, of_loss, unused
from rljax.learning.reward_units import LARGEST_RETURN
from rljax.learning.state import Task
from rljax.networks import CategoricalHead, Network, QHead
from rljax.options import Count, Positive, Real

Atoms = Annotated[Count, Field(ge=2, le=4_096)]

_NO_ATOMS = Unused(lambda o, _: None if o.has_atoms else f"unless {o.atoms_switch} is on")
HL_GAUSS = unused("with hl_gauss, whose loss is a cross-entropy", lambda options: options.has_atoms)


class AtomOptions(AgentOptions):
    """The atoms, and the range of returns that they span."""

    atoms_switch: ClassVar[str] = ""
    """The option that turns them on, if they are optional."""

    num_atoms: Annotated[Atoms, _NO_ATOMS] = 51
    """Returns that the distribution can take."""
    v_min: Annotated[Real, _NO_ATOMS] = -10.0
    """The lowest of them. Returns beyond count as it. Set alone, it ends normalize_rewards."""
    v_max: Annotated[Real, _NO_ATOMS] = 10.0
    """The highest of them."""

    @property
    def has_atoms(self) -> bool:
        """Whether the network gives logits of atoms, and not plain values."""
        return not self.atoms_switch or getattr(self, self.atoms_switch)

    @property
    def atoms(self) -> Any:
        """The return that each stands for, `[atoms]`."""
        return np.linspace(self.v_min, self.v_max, self.num_atoms, dtype="f4")

    def mean_of(self, output: Array) -> Array:
        """The values that a network's `output` stands for."""
        return losses.categorical_mean(self.atoms, output) if self.has_atoms else output

    def check(self, task: Task) -> None:
        super().check(task)
        if self.v_min >= self.v_max:
            raise UsageError(f"v_min {self.v_min} should be below v_max {self.v_max}.")

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A range that the user gives is in the env's units, unless they ask for others."""
        implied = super().implied_by(given)
        if given.keys() & {"v_min", "v_max"}:
            return implied | {"normalize_rewards": False}
        if self.normalize_rewards:  # with room for returns that are larger than any so far
            return implied | {"v_min": -1.2 * LARGEST_RETURN, "v_max": 1.2 * LARGEST_RETURN}
        return implied

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """Values begin in the middle of the atoms."""
        middle = abs(self.v_min + self.v_max) / 2
        return super().unearned_value(task, horizon, metrics) + self.has_atoms * middle


class HLGaussOptions(AtomOptions, DeepQOptions):
    """The options of an agent that can learn its one target value by classification."""

    atoms_switch = "hl_gauss"

    hl_gauss: Annotated[bool, DEFINING] = False
    """Learn values as histograms of a Gaussian around the target (Farebrother et al., 2024)."""
    hl_gauss_sigma: Annotated[Traced[Positive], of_loss(), needs("hl_gauss")] = 0.75
    """That Gaussian's standard deviation, in bins."""

    def q_network(self, spec: EnvSpec) -> Network:
        """The network for the env of `spec`, whose output `mean_of` turns into Q-values."""
        if self.hl_gauss:
            return q_network(self, spec, CategoricalHead, num_atoms=self.num_atoms)
        return q_network(self, spec, QHead)
