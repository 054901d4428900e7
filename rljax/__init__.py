"""Reinforcement learning on JAX, compiled in one loop around real simulators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rljax.errors import EnvError, TrainingError, UsageError

if TYPE_CHECKING:
    from rljax.agents import (
        A2C,
        BTR,
        C51,
        DDPG,
        DQN,
        IQN,
        PPO,
        PQN,
        QRDQN,
        SAC,
        TD3,
        TD3BC,
        DrQV2,
        FlashSAC,
        Rainbow,
        Reinforce,
        TabularQ,
    )
    from rljax.reports import report, results
    from rljax.run import (
        Evaluation,
        Inspection,
        Policy,
        Progress,
        Run,
        inspect,
        load,
        load_policy,
        resume,
        train,
    )
    from rljax.sweeps import Study, compare, sweep

_PACKAGES = "agents", "run", "reports", "sweeps"  # each imports those before it
__all__ = [
    "A2C",
    "BTR",
    "C51",
    "DDPG",
    "DQN",
    "IQN",
    "PPO",
    "PQN",
    "QRDQN",
    "SAC",
    "TD3",
    "TD3BC",
    "DrQV2",
    "EnvError",
    "Evaluation",
    "FlashSAC",
    "Inspection",
    "Policy",
    "Progress",
    "Rainbow",
    "Reinforce",
    "Run",
    "Study",
    "TabularQ",
    "TrainingError",
    "UsageError",
    "compare",
    "inspect",
    "load",
    "load_policy",
    "report",
    "results",
    "resume",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `rljax --help` and `from rljax import losses` stay quick.
    if name in ("agents", "exploration", "losses", "networks", "replay"):
        return import_module(f"rljax.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'rljax' has no attribute {name!r}")
    packages = (import_module(f"rljax.{package}") for package in _PACKAGES)
    return next(getattr(package, name) for package in packages if name in package.__all__)


def __dir__() -> list[str]:
    return __all__
