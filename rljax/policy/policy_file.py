"""A policy as one file: its weights, the settings that make its network, and its spaces.

For a network or function of the user's own, it also holds exported programs.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array
from pydantic import TypeAdapter

from rljax.agents import AgentOptions
from rljax.config import format_1
from rljax.config.resolving import Config, agent_named
from rljax.config.run_options import RunOptions
from rljax.envs import EnvSpec, Preprocessing
from rljax.errors import UsageError
from rljax.files import replacing
from rljax.learning.options.agent_options import NETWORKS
from rljax.learning.options.marks import Mark
from rljax.learning.options.schedules import is_code
from rljax.loop import Actor, weight_shapes, without_terms
from rljax.policy.stablehlo import NAMES, Programs
from rljax.trees import filled, fitted, named

FORMAT = 2
ACTING_PARTS = "agent", *NETWORKS, "observation_function"
_LEARNING_PARTS = "loss", "optimizer", "terms", "transforms"
_NOT_HANDED_OVER = "env_options", "name", "wandb", "warm_start", *_LEARNING_PARTS

Perceive = Callable[[ArrayTree, Array | None], ArrayTree]
Functions = tuple[Perceive, Actor]


def spec_to_data(spec: EnvSpec) -> dict[str, Any]:
    return TypeAdapter(EnvSpec).dump_python(spec, mode="json")


def spec_from_data(data: dict[str, Any]) -> EnvSpec:
    return TypeAdapter(EnvSpec).validate_python(data)


def preprocessor(preprocessing: Preprocessing) -> Perceive:
    """(stacks as the env gives them, mask from its info) -> the stacks that the agent sees."""
    return jax.vmap(jax.vmap(preprocessing, (0, None)))


def own_parts(config: Mapping[str, Any]) -> list[str]:
    """Those that acting needs, and that would have to be imported."""
    built_in = {"agent": ":" not in str(config["agent"])}
    return [role for role in ACTING_PARTS if not built_in.get(role, config.get(role) is None)]


def rebuilt(values: Mapping[str, Any], spec: EnvSpec, weights: Any, axes: int) -> Functions:
    """From a config without the parts and schedules that only learning needs, or would import.

    `weights` have so many leading `axes` of seeds, and the functions take one seed's.
    """
    agent = values["agent"]
    kind = type(agent) if isinstance(agent, AgentOptions) else agent_named(agent)
    names = {*kind.model_fields, *RunOptions.model_fields} - {*_LEARNING_PARTS}
    names -= {name for name in kind.marked(Mark.SCHEDULED) if is_code(values.get(name))}
    config = Config.exactly(kind, {name: values[name] for name in values if name in names})
    task = config.task(spec)
    actor, like = Actor.of(config.agent, task), without_terms(weight_shapes(config.agent, task))
    weights = without_terms(weights)
    fitted(like, weights if axes else jax.tree.map(lambda x: x[None], weights), "What was learned")
    actor = actor._replace(act=lambda x, *rest, act=actor.act: act(filled(like, named(x)), *rest))
    return preprocessor(Preprocessing(config.run, spec)), actor


@dataclass(frozen=True)
class PolicyFile:
    config: dict[str, Any] | None  # which format 1 lacks
    spec: EnvSpec
    weights: Any  # one seed's
    programs: Programs | None
    made: str = ""  # when, and with which jax

    def write(self, path: Path) -> None:
        config = {k: x for k, x in (self.config or {}).items() if k not in _NOT_HANDED_OVER}
        about = {
            "format": FORMAT,
            "made": f"{date.today()} with jax {jax.__version__}",
            "config": config,
            "spec": spec_to_data(self.spec),
            "memory_size": self.programs and self.programs.memory_size,
        }
        texts = {
            "about": json.dumps(about).encode(),
            **(self.programs.texts() if self.programs else {}),
        }
        arrays: dict[str, Any] = {name: np.frombuffer(x, np.uint8) for name, x in texts.items()}
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays | named({"weights": self.weights}))

    @classmethod
    def read(cls, path: Path) -> Self:
        """The weights come by name."""
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            about = json.loads(arrays.pop("about").tobytes())
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
            raise UsageError(f"{path} is not a policy file, or is damaged.") from None
        if about["format"] > FORMAT:
            raise UsageError(f"{path} has format {about['format']}, so it needs a newer rljax.")
        texts = {name: arrays.pop(name).tobytes() for name in NAMES if name in arrays}
        weights = {  # NumPy stores bfloat16 as two bytes of no type
            name.removeprefix("weights/"): x.view(jnp.bfloat16) if x.dtype.kind == "V" else x
            for name, x in arrays.items()
        }
        if about["format"] == 1:
            weights = {format_1.weight_name(name): x for name, x in weights.items()}
        spec = spec_from_data(about["spec"])
        programs = Programs.read(spec, texts, about["memory_size"])
        return cls(about.get("config"), spec, weights, programs, about["made"])
