"""An env with its shaping, checked, from which a run opens its batches."""

from collections.abc import Sequence

import jax

from rljax.envs.action_names import with_subset
from rljax.envs.batch import Envs
from rljax.envs.env_options import EnvOptions
from rljax.envs.interface import Use
from rljax.envs.lookup import find_backend
from rljax.envs.preprocessing import Preprocessing
from rljax.envs.spec import describe
from rljax.errors import UsageError


class EnvFactory:
    """An env that has been found and checked, from which batches are opened.

    Args:
        options: Which env it is, and how to shape it.
    """

    def __init__(self, options: EnvOptions) -> None:
        self.options, self.backend = options, find_backend(options)
        spec = with_subset(self.backend.spec, options.actions, self.backend.action_names)
        self.preprocessing = Preprocessing(options, spec)
        self.spec = self.preprocessing.spec

    def notes(self) -> list[str]:
        """What a run should say of how it plays this env."""
        notes = list(self.backend.notes)
        if self.options.as_format_1:
            notes.append("with the defaults of rljax 0.1, as config_format is 1; see the changelog")
        if self.spec.mask:
            notes.append(f"only the actions that {self.spec.mask_place} allows")
        if None in jax.tree.leaves(self.spec.raw, is_leaf=lambda part: part is None):
            notes.append(f"parts that are not numbers go unseen: {describe(self.spec.raw)}")
        return notes

    def check_size(self, size: int) -> None:
        """Raise `UsageError` if the back end cannot run so many envs.

        Args:
            size: The number of envs in a batch.
        """
        if size > self.backend.max_envs:
            raise UsageError(
                f"{size:,} copies of {self.spec.name} are over the limit of "
                f"{self.backend.max_envs:,}. Lower num_envs or num_seeds."
            )

    def open(self, seeds: Sequence[int], step_cap: int | None = None, render: bool = False) -> Envs:
        """A new batch of envs.

        Args:
            seeds: A seed for each env.
            step_cap: If given, the envs are for evaluation, and also truncate after so many steps.
            render: Whether to make them so that they can draw pictures.
        """
        self.check_size(len(seeds))
        simulators = self.backend.make(seeds, Use(step_cap, render))
        return Envs(simulators, self.options, self.preprocessing, seeds)
