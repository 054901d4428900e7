"""Batches of envs behind one interface, for use inside a compiled program."""

from rljax.envs.action_spaces import (
    Actions,
    ContinuousActions,
    DiscreteActions,
    MultiDiscreteActions,
)
from rljax.envs.batch import Envs, Handle, Score, TimeStep
from rljax.envs.env_options import EnvOptions
from rljax.envs.factory import EnvFactory
from rljax.envs.lookup import preset_keys, stored_name
from rljax.envs.preprocessing import Preprocessing
from rljax.envs.spec import EnvSpec, Field

__all__ = [
    "Actions",
    "ContinuousActions",
    "DiscreteActions",
    "EnvFactory",
    "EnvOptions",
    "EnvSpec",
    "Envs",
    "Field",
    "Handle",
    "MultiDiscreteActions",
    "Preprocessing",
    "Score",
    "TimeStep",
    "preset_keys",
    "stored_name",
]
