"""A run's folder."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rljax.config import format_1
from rljax.config.config_file import read_config, to_yaml
from rljax.errors import UsageError
from rljax.files import replacing, user_path
from rljax.storage.checkpoints import Checkpoints
from rljax.storage.journal import read_rows


class RunFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = path = user_path(path)
        self.config, self.summary = path / "config.yaml", path / "summary.json"
        self.metrics, self.episodes = path / "metrics.jsonl", path / "episodes.jsonl"
        self.identity, self._lock = path / "identity.json", path / ".lock"
        self.policy, self.curve = path / "policy.rljax", path / "curve.png"
        self.tensorboard, self.checkpoints = path / "tensorboard", Checkpoints(path / "checkpoints")

    def read_config(self) -> dict[str, Any]:
        if not self.config.exists():
            raise UsageError(f"{self.path} holds no run: it has no {self.config.name}.")
        # In Python a run may be given more than a typed file can hold.
        return format_1.upgraded_config(read_config(self.config, scale=1_000))

    def read_summary(self) -> dict[str, Any]:
        """Empty if there is none yet."""
        try:
            summary = dict(json.loads(self.summary.read_bytes())) if self.summary.exists() else {}
        except ValueError, TypeError, RecursionError:
            raise UsageError(
                f"{self.summary} is damaged. `rljax resume` writes it again."
            ) from None
        is_current = "scores" in summary or not summary
        return summary if is_current else format_1.upgraded_summary(summary, self.read_config())

    def read_rows(self, record: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
        """The `metrics` and `episodes` up to the checkpoint with this record."""
        logged_step = record["logged"][0] * record["config"]["num_envs"]
        return {
            "metrics": read_rows(self.metrics, logged_step),
            "episodes": read_rows(self.episodes, record["summary"]["steps"]),
        }

    def find_moved(self, other: str) -> str:
        """Another run's folder, which is beside this one if both have moved, as a sweep's do."""
        beside = self.path.resolve().parent / Path(other).name
        return str(beside) if not Path(other).exists() and beside.is_dir() else other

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
