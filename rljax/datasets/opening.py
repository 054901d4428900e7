"""From what a user gives as `dataset` to its episodes, and to a digest of them."""

import hashlib
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rljax.datasets.arrays import Arrays, arrays_in
from rljax.datasets.dataset import Dataset
from rljax.datasets.minari_files import Minari, load_minari
from rljax.envs import EnvSpec
from rljax.errors import UsageError

IN_MEMORY = "<data given in Python>"  # as a config names it
_HASHED_AT_ONCE = 4_096  # steps


def open_dataset(given: Any, spec: EnvSpec) -> Dataset:
    """Its shapes are checked now where that reads little, and its numbers as they are read."""
    with refusing_bad(given):
        source = _source(given)
        if isinstance(source, Path):
            source = load_minari(source) if source.is_dir() else _array_file(source)
        dataset = Arrays(source, spec) if isinstance(source, Mapping) else Minari(source, spec)
        if not (dataset.episode_rows > 1).any():
            raise ValueError("It has no transitions.")
        next(dataset.rows(1))
    return dataset


def dataset_digest(given: Any) -> str:
    """It changes whenever the data does."""
    digest = hashlib.sha256()
    with refusing_bad(given):
        source = _source(given)
        if isinstance(source, Mapping):
            for array in jax.tree.leaves(arrays_in(source)):
                for start in range(0, len(array) if array.ndim else 0, _HASHED_AT_ONCE):
                    digest.update(array[start : start + _HASHED_AT_ONCE].tobytes())
            return digest.hexdigest()
        if not isinstance(source, Path):
            digest.update(np.asarray(source.episode_indices).tobytes())
            source = Path(source.storage.data_path)
        for path in filter(Path.is_file, [source, *sorted(source.rglob("*"))]):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


@contextmanager
def refusing_bad(given: Any) -> Iterator[None]:
    """Names the dataset in what its checks, or the libraries that read it, raise."""
    try:
        yield
    except (ValueError, OSError, KeyError, EOFError, ImportError, zipfile.BadZipFile) as error:
        name = f" {given}" if isinstance(given, str) else ""
        raise UsageError(f"Cannot use the dataset{name}. {str(error).rstrip('.')}.") from None


def _source(given: Any) -> Any:
    """The folder of a Minari dataset's metadata, a file, arrays by name, or a `MinariDataset`."""
    if isinstance(given, Mapping) or hasattr(given, "iterate_episodes"):
        return given
    if not isinstance(given, str):
        raise ValueError("It should be a path, a Minari dataset or its id, or a dict of arrays.")
    if given == IN_MEMORY:
        raise ValueError("It has no file. In Python, pass it again.")
    if (path := Path(given)).is_file():
        return path.parent if path.name in ("main_data.hdf5", "metadata.json") else path
    if not path.exists():
        from minari.storage import get_dataset_path

        path = get_dataset_path(given)
    for folder in path / "data", path:
        if (folder / "metadata.json").is_file():
            return folder
    raise ValueError("There is no such file, and no Minari dataset with that folder or local id.")


def _array_file(path: Path) -> Mapping[str, Any]:
    import h5py

    if path.suffix.lower() not in (".npz", ".hdf5", ".h5"):
        raise ValueError("A file of arrays should be .hdf5, .h5 or .npz.")
    return np.load(path) if path.suffix.lower() == ".npz" else h5py.File(path)
