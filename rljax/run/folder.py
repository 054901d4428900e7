"""A run's folder."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any

from filelock import FileLock, Timeout

from rljax.errors import UsageError
from rljax.run.checkpoints import Checkpoints
from rljax.run.config_file import read_config, to_yaml
from rljax.run.files import replacing, user_path


class RunFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = path = user_path(path)
        self.config, self.summary = path / "config.yaml", path / "summary.json"
        self.metrics, self.episodes = path / "metrics.jsonl", path / "episodes.jsonl"
        self._lock = path / ".lock"
        self.policy, self.curve = path / "policy.rljax", path / "curve.png"
        self.tensorboard, self.checkpoints = path / "tensorboard", Checkpoints(path / "checkpoints")

    def read_config(self) -> dict[str, Any]:
        if not self.config.exists():
            raise UsageError(f"{self.path} holds no run: it has no {self.config.name}.")
        return read_config(self.config)

    def has_begun(self) -> bool:
        """Whether it has ever saved a checkpoint."""
        return self.summary.exists() or any(self.checkpoints.path.glob("[0-9]*"))

    def looks_like_a_run(self) -> bool:
        """As opposed to a folder with some other config.yaml."""
        return self.config.exists() and (self.metrics.exists() or self.summary.exists())

    def plan(self, config: Mapping[str, Any]) -> None:
        """Write the config of a run that has not begun."""
        with self._refusing():
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.config.exists() and self.config.read_bytes() == to_yaml(config).encode()):
                with self.locked():
                    self.write_config(config)
                self.metrics.touch()

    def wait_until_free(self, seconds: float) -> None:
        with suppress(Timeout), FileLock(self._lock, seconds):
            pass

    @contextmanager
    def created(self, config: Mapping[str, Any]) -> Iterator[None]:
        """Make the folder, unless it holds a run, and keep other processes out of it."""
        self._refuse_taken()
        with self._refusing():
            self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            self._refuse_taken()
            with self._refusing():
                self.write_config(config)
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system frees the lock of a process that is killed."""
        lock = FileLock(self._lock, blocking=False)
        with self._refusing():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def write_config(self, config: Mapping[str, Any]) -> None:
        with replacing(self.config) as file:
            file.write(to_yaml(config).encode())

    def write_summary(self, summary: dict[str, Any]) -> None:
        with replacing(self.summary) as file:
            file.write(json.dumps(summary, indent=2).encode() + b"\n")

    def _refuse_taken(self) -> None:
        entries = self.config, self.metrics, self.episodes, self.summary, self.policy, self.curve
        with self._refusing():
            taken = next((x for x in (*entries, self.checkpoints.path) if x.exists()), None)
        if taken:
            raise UsageError(
                f"{self.path} already holds a run ({taken.name}). "
                "Choose another folder, or go on with `rljax resume`."
            )

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise UsageError(f"Another process is training in {self.path}.") from None
        except UnicodeEncodeError:
            raise UsageError(f"This locale cannot name {self.path}. Set PYTHONUTF8=1.") from None
        except OSError as error:
            raise UsageError(f"Cannot start a run in {self.path}: {error.strerror}.") from None
