"""Seeds, and cells of seeds with the same settings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Seed(NamedTuple):
    seed: int
    path: Path
    status: str  # finished, failed, unfinished or missing
    why: str
    score: float | None  # of a finished seed: its final evaluation, or its last training episodes
    curve: np.ndarray  # [rows, 3]: step, seconds and recent return


@dataclass
class Cell:
    """Seeds whose configs differ in nothing else."""

    config: dict[str, Any]
    seeds: dict[int, Seed] = field(default_factory=dict)
    repeats: list[Seed] = field(default_factory=list)  # of a seed that another folder has too
    method: str = ""  # the same on each env
    settings: dict[str, Any] = field(default_factory=dict)  # that tell it from its neighbours

    @property
    def env(self) -> str:
        return str(self.config.get("env"))

    @property
    def family(self) -> str:
        return str(self.config.get("name") or self.config.get("agent"))

    @property
    def finished(self) -> list[Seed]:
        return [seed for seed in self.seeds.values() if seed.score is not None]

    @property
    def scores(self) -> np.ndarray:
        return np.array([seed.score for seed in self.finished])
