"""The options of a run."""

import unicodedata
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from rljax.envs import EnvOptions
from rljax.files import user_path
from rljax.options import Count, Real, SmallCount, Whole

Device = Literal["cpu", "accelerator"]
UNSAVED = "<a run without a folder>"


class RunOptions(EnvOptions):
    """The settings that do not belong to the algorithm."""

    name: str | None = None
    """What reports call this method. none uses the agent's name."""
    preset: str = "default"
    """Where unset options come from: default, our quickest way to a good score, or paper."""
    sized_for: Device | None = None
    """The kind of device that the preset is to suit, where that matters. none is the one in use."""
    total_steps: Count = 100_000
    """Env steps per seed, reset steps included, rounded up to a multiple of num_envs."""
    seed: Whole = 0
    """The first seed."""
    num_seeds: SmallCount = 1
    """Agents to train side by side, with seeds counting up from seed."""
    num_envs: SmallCount = 1
    """Copies of the env for each seed."""
    eval_episodes: Annotated[Whole, Field(le=100_000)] = 20
    """Episodes per seed in each evaluation. 0 turns evaluation off."""
    eval_greedy: bool = True
    """Evaluate the likeliest actions. Unless this is set, a stochastic policy is sampled."""
    eval_every: Count | None = None
    """Env steps between evaluations. none evaluates only at the end."""
    eval_max_steps: Count = 100_000
    """Cut off an evaluation episode after this many steps."""
    log_every: Count | None = None
    """Env steps between rows of metrics. none is a hundredth of the run, up to 50,000."""
    diagnostics: bool = True
    """Log numbers that tell why a run does not learn, and compare its end with random play."""
    stop_at_return: Real | None = None
    """Stop once each seed's evaluation, or else its last 100 training episodes, averages this."""
    checkpoint_every: Count | None = None
    """Env steps between checkpoints. none spaces them by time, to take 2% of it."""
    warm_start: Any = None
    """The folder of a run whose weights and normalisers this one begins with."""
    warm_start_from: Literal["last", "best"] = "last"
    """Which of that run's weights."""
    dataset: Any = None
    """Episodes that replay begins with: a Minari dataset's folder or id, or a file of arrays."""
    tensorboard: bool = True
    """Also write the metrics for TensorBoard, in the run's folder."""
    wandb: str | None = None
    """Also send the metrics to this project of Weights & Biases."""

    @field_validator("name")
    @classmethod
    def _composed(cls, name: str | None) -> str | None:
        """Or one name, typed on two systems, would be two methods in a report."""
        return name and unicodedata.normalize("NFC", name)

    @field_validator("warm_start")
    @classmethod
    def _absolute(cls, start: Any) -> Any:
        is_path = isinstance(start, str | PathLike) and start != UNSAVED
        return str(user_path(start).resolve()) if is_path else start

    @field_validator("dataset")
    @classmethod
    def _absolute_unless_id(cls, dataset: Any) -> Any:
        if not isinstance(dataset, str | PathLike):
            return dataset
        path = user_path(dataset)
        return str(path.resolve() if dataset and path.exists() else dataset)

    @property
    def logs_every(self) -> int:
        return self.log_every or min(50_000, max(1, self.total_steps // 100))

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)
