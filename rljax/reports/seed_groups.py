"""Seeds, and groups of seeds with the same settings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rljax.config.names import shown

ENV_CODE = "env code"


class Seed(NamedTuple):
    seed: int
    path: Path
    status: str  # finished, diverged, failed, unfinished or missing
    why: str
    score: float | None  # of a finished seed: its final evaluation, or its last training episodes
    curves: dict[str, np.ndarray]  # by metric, [rows, 3]: step, seconds and value
    doubts: Sequence[str]  # about its score
    success_rate: float | None  # of the same episodes as its score, if its env tells
    logged: Collection[str]  # the names of all its metrics


@dataclass
class SeedGroup:
    """Seeds whose configs differ in nothing else."""

    config: dict[str, Any]
    seeds: dict[int, Seed] = field(default_factory=dict)
    repeats: list[Seed] = field(default_factory=list)  # of a seed that another folder has too
    method: str = ""  # the same on each env
    settings: dict[str, Any] = field(default_factory=dict)  # that tell it from its neighbours
    variant: dict[str, Any] = field(default_factory=dict)  # that tell its env from its namesakes

    @property
    def env_name(self) -> str:
        return str(self.config.get("env"))

    @property
    def env(self) -> str:
        return self.env_apart_from(())

    def env_apart_from(self, settings: Collection[str]) -> str:
        """What its env is called where those settings are shown in another way."""
        values = [
            f"{name.removeprefix('env_options.')}={_exactly(value)}"
            for name, value in self.variant.items()
            if name not in settings and f"env_options.{name}" not in settings
        ]
        return f"{self.env_name} ({', '.join(values)})" if values else self.env_name

    @property
    def family(self) -> str:
        return str(self.config.get("name") or self.config.get("agent"))

    @property
    def finished(self) -> list[Seed]:
        return [seed for seed in self.seeds.values() if seed.score is not None]

    @property
    def scores(self) -> np.ndarray:
        return np.array([seed.score for seed in self.finished])

    @property
    def success_rates(self) -> np.ndarray:
        return np.array([x.success_rate for x in self.finished if x.success_rate is not None])


def _exactly(value: Any) -> str:
    """Unlike `shown`, it never makes two values look alike."""
    return shown(value) if isinstance(value, int | float | None) else repr(value)
