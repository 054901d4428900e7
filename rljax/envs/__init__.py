"""Batches of envs behind one interface, for use inside a compiled program."""

from rljax.envs.gymnasium_source import EnvName
from rljax.envs.interface import Backend, Envs, Score, Source, TimeStep
from rljax.envs.lookup import env_family, find_source
from rljax.envs.spec import ContinuousActions, DiscreteActions, EnvSpec

__all__ = [
    "Backend",
    "ContinuousActions",
    "DiscreteActions",
    "EnvName",
    "EnvSpec",
    "Envs",
    "Score",
    "Source",
    "TimeStep",
    "env_family",
    "find_source",
]
