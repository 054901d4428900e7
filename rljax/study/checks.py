"""Checking a sweep's trials before any starts. Each distinct env and program is checked once."""

import json
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from rljax.agents import AGENTS
from rljax.envs import EnvOptions, Source
from rljax.errors import UsageError
from rljax.loop import weight_shapes
from rljax.run.config import Config
from rljax.run.memory import total_bytes, tree_bytes
from rljax.run.trackers import require_wandb
from rljax.run.trainer import loop_and_inputs
from rljax.run.trees import fitted
from rljax.run.warm_start import warm_weights

_OWN = "seed", "num_seeds", "name", "warm_start", "warm_start_from"  # to each trial in a program
_ROW_BYTES = 32  # about what a step stores besides its frame


class Checker:
    def __init__(self) -> None:
        self.memory = 0.8 * total_bytes()
        self._sources: dict[str, Source] = {}
        self._built: dict[str, tuple[Config, Source, int]] = {}

    def checked(
        self, config: Config, given: Mapping[str, Any], after: str | None
    ) -> tuple[Config, str, int]:
        """The final config, what names its program, and about how many bytes it needs.

        `after` names the program of the trial that it starts from, which has not run yet.
        """
        stored, run = config.as_dict(), config.run
        if run.wandb:
            require_wandb()
        own_objects = [
            id(x) for x in (run.env, run.observation_function) if not isinstance(x, str | None)
        ]
        env = json.dumps([own_objects, [stored[name] for name in EnvOptions.model_fields]])
        if env not in self._sources:
            self._sources[env] = Source(run)
        source = self._sources[env]
        config = config.fitted_to(source, given)
        program = self._program(config, source, env)
        source.check_size(run.num_seeds * config.run.num_envs)
        if program not in self._built:
            self._built[program] = config, source, _bytes_per_seed(config, source)
        if run.warm_start is not None:
            like = self._weights(program)
            if after:
                fitted(like, self._weights(after), "The increment before")
            else:
                warm_weights(run, like)
        return config, program, run.num_seeds * self._built[program][2]

    def check_fits(self, size: int) -> None:
        if size > self.memory:
            raise UsageError(
                f"It needs about {size / 1e9:,.1f} GB, but the {jax.default_backend()} has "
                f"{total_bytes() / 1e9:,.1f} GB."
            )

    def _weights(self, program: str) -> Any:
        config, source, _ = self._built[program]
        return weight_shapes(config.agent, config.task(source.spec))

    def _program(self, config: Config, source: Source, env: str) -> str:
        """Evaluation is not traced, so a user's agent shares a program only between its seeds."""
        agent, run = config
        traced = agent.traced_values() if type(agent) in AGENTS.values() else {}
        alone = run.stop_at_return is not None or source.recipe.size
        shared = {
            name: x for name, x in config.as_dict().items() if alone or name not in (*traced, *_OWN)
        }
        objects = [id(x) for x in agent.replacements().values() if not isinstance(x, str)]
        return json.dumps([env, shared, list(traced), objects, run.warm_start is None])


def _bytes_per_seed(config: Config, source: Source) -> int:
    """Of the frames that are stored. A user's own parts are also traced, to find their faults."""
    agent, (loop, inputs) = config.agent, loop_and_inputs([config], source)
    rows, _ = loop.task.ring_rows(loop.agent.capacity), loop.normalizer  # both check options
    if agent.replacements() or type(agent) not in AGENTS.values():
        jax.eval_shape(loop.init, *inputs)
    frames = jax.tree.map(lambda x: np.empty(x.shape, x.dtype), jax.tree.leaves(source.spec.frame))
    return rows * loop.task.num_envs * (tree_bytes(frames) + _ROW_BYTES)
