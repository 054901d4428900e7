"""What training asks of a dataset, and the checks that its steps must pass."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from rljax.envs import ContinuousActions, DiscreteActions, EnvSpec
from rljax.envs.spec import Frame, pick
from rljax.replay import Row
from rljax.replay.flat_data import FlatData, by_path


class Dataset(ABC):
    """Episodes with observations, actions and rewards as an env has them.

    Attributes:
        episode_rows: The rows of each episode, its final one included.
        preprocessed: Whether the observations are instead frames, as an agent saw them.
        has_final_frames: Whether a step that terminates shows what it led to.
    """

    episode_rows: np.ndarray
    preprocessed: bool = False
    has_final_frames: bool = True

    def __init__(self, spec: EnvSpec) -> None:
        self.spec = spec

    @abstractmethod
    def rows(self, size: int) -> Iterator[Row]:
        """All of them in order, checked, in parts of up to `size` or one episode.

        Their `extras` are the masks, if the observations do not give those. Raises `ValueError`.
        """

    @property
    def shown(self) -> Frame:
        """The fields of its observations."""
        return self.spec.frame if self.preprocessed else self.spec.raw

    @property
    def needs_masks(self) -> bool:
        return self.spec.mask is not None and (self.spec.mask == "info" or self.preprocessed)

    @property
    def example(self) -> Row:
        """The shapes and dtypes of one row, after an axis of length 1."""
        actions = self.spec.actions
        shape = () if isinstance(actions, DiscreteActions) else actions.shape
        action = np.zeros((1, *shape), "f4" if isinstance(actions, ContinuousActions) else "i4")
        frame = jax.tree.map(lambda field: np.zeros((1, *field.shape), field.dtype), self.shown)
        mask: Any = ()
        if self.needs_masks and not isinstance(actions, ContinuousActions):
            mask = np.zeros((1, actions.total), bool)
        rest: Any = np.zeros(1, "i4"), np.zeros(1, "f4"), np.zeros(1, bool), action, mask
        return Row(frame, *rest)

    def seen(self, observations: Any) -> Any:
        """Without the parts that agents do not see. One that is missing is for the checks."""
        with suppress(LookupError, TypeError, ValueError):
            return pick(self.shown, observations)
        return observations

    def check_values(self, data: FlatData, first_row: int = 0) -> None:
        """Raise for a number that is not finite, or is a category that the env does not have."""
        data.check_finite(first_row)
        actions = self.spec.actions
        if isinstance(actions, DiscreteActions):
            known = np.array(actions.kept or range(actions.total)) + actions.start
            _check_known("actions", np.isin(data.actions, known), first_row)
        elif not isinstance(actions, ContinuousActions):
            _check_known("actions", _are_categories(data.actions, actions), first_row)
        for name in "observations", "next_observations":
            arrays = by_path(name, getattr(data, name))
            for (path, x), field in zip(arrays.items(), jax.tree.leaves(self.shown), strict=False):
                if field.counts:
                    _check_known(path, _are_categories(x, field), first_row)


def _are_categories(x: np.ndarray, kind: Any) -> np.ndarray:
    index = x.reshape(len(x), -1) - np.array(kind.starts)
    return ((index >= 0) & (index < np.array(kind.counts))).all(1)


def _check_known(name: str, known: np.ndarray, first_row: int) -> None:
    if not known.all():
        row = first_row + known.argmin()
        raise ValueError(f"{name} has a value outside the agent's space in row {row:,}.")
