"""A run's folder."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rljax.errors import UsageError
from rljax.run.config import Config
from rljax.run.config_file import to_yaml


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def episodes(self) -> Path:
        return self.path / "episodes.jsonl"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def prepare(self) -> None:
        """Make the folder, unless it holds a run."""
        with self._refusing():
            for entry in self.config, self.metrics, self.summary, self.checkpoints:
                if entry.exists():
                    raise UsageError(
                        f"{self.path} already holds a run ({entry.name}). Choose another folder."
                    )
            self.path.mkdir(parents=True, exist_ok=True)

    def claim(self, config: Config) -> None:
        """Write the config. Of two processes that start in one folder, only one gets to."""
        with self._refusing(), self.config.open("x", encoding="utf-8") as file:
            file.write(to_yaml(config.as_dict()))

    def append_rows(self, path: Path, rows: Iterable[dict[str, Any]]) -> None:
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def read_rows(self, path: Path) -> list[dict[str, Any]]:
        return (
            [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
        )

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.summary.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"Cannot start a run in {self.path}: {error.strerror}.") from None
