"""Reinforcement learning on JAX, compiled in one loop around real simulators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rljax.errors import EnvError, TrainingError, UsageError

if TYPE_CHECKING:
    from rljax.agents import (
        A2C,
        C51,
        DDPG,
        DQN,
        IQN,
        PPO,
        PQN,
        QRDQN,
        SAC,
        TD3,
        Rainbow,
        Reinforce,
        TabularQ,
    )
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
    from rljax.study import Study, compare, report, results, sweep

_STUDY = "Study", "compare", "report", "results", "sweep"
__all__ = [
    "A2C",
    "C51",
    "DDPG",
    "DQN",
    "IQN",
    "PPO",
    "PQN",
    "QRDQN",
    "SAC",
    "TD3",
    "EnvError",
    "Evaluation",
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
    if name in _STUDY:
        return getattr(import_module("rljax.study"), name)
    agents = import_module("rljax.agents")
    return getattr(agents if name in agents.__all__ else import_module("rljax.run"), name)


def __dir__() -> list[str]:
    return __all__
