"""Minari datasets, read and written one episode at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rljax.datasets.dataset import Dataset
from rljax.envs import Actions, ContinuousActions, DiscreteActions, EnvSpec, Field
from rljax.envs.spec import Frame
from rljax.errors import UsageError
from rljax.files import refusing_unwritable
from rljax.replay import Row
from rljax.replay.flat_data import FlatData
from rljax.shapes import check_shapes
from rljax.trees import part_of

_PREPROCESSED = "rljax_preprocessed"  # in the metadata
_EPISODES_AT_ONCE = 100


def load_minari(folder: Path) -> Any:
    """The `MinariDataset` whose metadata is in `folder`."""
    from minari import MinariDataset
    from minari.dataset.minari_storage import MinariStorage

    # Minari would find the spaces by making the env that the file names, which can be any code.
    if not MinariStorage.read_raw_metadata(folder).keys() >= {"observation_space", "action_space"}:
        raise ValueError("Its metadata has no spaces. Load it with Minari, and pass that.")
    return MinariDataset(folder)


class Minari(Dataset):
    def __init__(self, dataset: Any, spec: EnvSpec) -> None:
        super().__init__(spec)
        self._dataset, storage = dataset, dataset.storage
        self.preprocessed = bool(storage.metadata.get(_PREPROCESSED))
        about = self._each(storage.get_episode_metadata)
        self.episode_rows = np.array([own["total_steps"] + 1 for own in about], int)

    def rows(self, size: int) -> Iterator[Row]:
        example = self.example
        episodes = self._each(self._dataset.iterate_episodes)
        for episode, rows in zip(episodes, self.episode_rows, strict=True):
            try:
                yield self._rows_of(episode, rows, example)
            except ValueError as error:
                raise ValueError(f"In episode {episode.id:,}, {error}") from None

    def _each(self, read: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
        """HDF5 keeps some 40 kB for each episode that it has read, until the file is closed."""
        for indices in batched(self._dataset.episode_indices, _EPISODES_AT_ONCE, strict=False):
            yield from read(indices)

    def _rows_of(self, episode: Any, rows: int, example: Row) -> Row:
        seen, terminated = self.seen(episode.observations), episode.terminations
        check_shapes((rows - 1,), rewards=episode.rewards)
        steps = episode.actions, episode.rewards, terminated, episode.truncations
        data = FlatData(part_of(seen, np.s_[:-1]), *steps, part_of(seen, np.s_[1:]))
        data.check_shapes(example)
        self.check_values(data)
        if terminated[:-1].any():
            raise ValueError(
                f"terminations is true in row {terminated.argmax():,}, before its end."
            )
        age = np.arange(rows)
        mask: Any = ()
        if self.needs_masks:
            if (mask := (episode.infos or {}).get(self.spec.mask_key)) is None:
                raise ValueError(f"infos has no {self.spec.mask_key}, which the env has.")
            check_shapes((rows, *example.extras.shape[1:]), masks=mask)
        return data.rows(age, age)._replace(extras=mask)


def write_minari(
    path: Path, episodes: Iterable[Row], spec: EnvSpec, about: str, preprocessed: bool = False
) -> int:
    """The folder appears once it is whole. Returns the number of steps.

    Each episode's `extras` are which of the agent's actions were legal, or None.
    """
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    shown = spec.frame if preprocessed else spec.raw

    def buffer(rows: Row) -> Any:
        terminated = np.asarray(rows.terminated[1:])
        is_last = np.arange(len(terminated)) == len(terminated) - 1
        return EpisodeBuffer(
            observations=_without_unseen(rows.frame),
            actions=rows.action[:-1],
            rewards=rows.reward[1:],
            terminations=terminated,
            truncations=is_last & ~terminated,
            infos={spec.mask_key: _env_masks(spec.actions, rows.extras)} if spec.mask else {},
        )

    with refusing_unwritable(path):
        if path.exists():
            raise UsageError(f"{path} exists already. Choose another folder for the dataset.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", path.parent) as scratch:
            (whole := Path(scratch, "dataset")).mkdir()
            storage = MinariStorage.new(
                whole / "data", _space(shown), _action_space(spec.actions), jpeg_encoding=False
            )
            storage.update_episodes(map(buffer, episodes))
            name = re.sub(r"[^\w-]", "_", path.name)
            storage.update_metadata(
                {
                    "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                    "minari_version": minari.__version__,
                    "description": about,
                    _PREPROCESSED: preprocessed,
                }
            )
            steps = storage.total_steps
            whole.rename(path)
    return steps


def _env_masks(actions: Actions, legal: np.ndarray) -> np.ndarray:
    if not (isinstance(actions, DiscreteActions) and actions.kept):
        return legal
    masks = np.zeros((len(legal), actions.total), bool)
    masks[:, actions.kept] = legal
    return masks


def _without_unseen(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _without_unseen(part) for key, part in tree.items() if part is not None}
    if isinstance(tree, tuple):
        return tuple(_without_unseen(part) for part in tree if part is not None)
    return tree


def _space(frame: Frame) -> Space:
    match _without_unseen(frame):
        case dict(parts):
            return spaces.Dict({key: _space(part) for key, part in parts.items()})
        case tuple(parts):
            return spaces.Tuple(map(_space, parts))
    assert isinstance(frame, Field)
    if frame.counts:
        return _categories(frame.shape, frame.counts, frame.starts)
    if frame.dtype == "uint8":
        return spaces.Box(0, frame.scale, frame.shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, frame.shape, np.float32)


def _action_space(actions: Actions) -> Space:
    if isinstance(actions, ContinuousActions):
        return spaces.Box(*np.float32([actions.low, actions.high]).reshape(2, *actions.shape))
    if isinstance(actions, DiscreteActions):
        return spaces.Discrete(actions.total, start=actions.start)
    return _categories(actions.shape, actions.counts, actions.starts)


def _categories(shape: tuple[int, ...], counts: tuple[int, ...], starts: tuple[int, ...]) -> Space:
    if not shape:
        return spaces.Discrete(counts[0], start=starts[0])
    return spaces.MultiDiscrete(np.reshape(counts, shape), start=np.reshape(starts, shape))
