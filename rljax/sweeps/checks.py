"""Checking a sweep's trials before any starts. Each distinct env and program is checked once."""

import json
import math
from typing import Any

import jax
import numpy as np

from rljax.agents import AGENTS
from rljax.config.config_file import ARGUMENTS
from rljax.config.resolving import Config
from rljax.envs import EnvFactory, EnvOptions
from rljax.errors import UsageError
from rljax.loop import weight_shapes, without_terms
from rljax.memory import tree_bytes
from rljax.run.logs.trackers import require_wandb
from rljax.run.program import dataset_of, loop_and_inputs
from rljax.run.warm_start import warm_weights
from rljax.storage.identity import PARTS, Identity, identified, parts_of
from rljax.trees import fitted

_OWN = "seed", "num_seeds", "name", "warm_start", "warm_start_from"  # to each trial in a program
_ROW_BYTES = 32  # about what a step stores besides its frame


class Checker:
    """Nothing that it finds depends on the machine."""

    def __init__(self) -> None:
        self._identities: dict[str, Identity] = {}
        self._factories: dict[str, EnvFactory] = {}
        self._built: dict[str, tuple[Config, EnvFactory, int]] = {}

    def identity(self, config: Config) -> Identity:
        (agent, run), stored = config, config.as_dict()
        objects = _ids(run.env, run.observation_function, run.dataset, *agent.own_code().values())
        names = *PARTS, *agent.own_code(), *sorted(ARGUMENTS), "backend", "config_format"
        key = json.dumps([objects, [stored.get(name) for name in names]])
        if key not in self._identities:
            self._identities[key] = Identity.of(parts_of(config))
        return self._identities[key]

    def factory(self, config: Config) -> EnvFactory:
        if (env := _env_key(config)) not in self._factories:
            with identified(parts_of(config)):
                self._factories[env] = EnvFactory(config.run)
        return self._factories[env]

    def checked(self, config: Config, after: str | None, begun: bool) -> tuple[str, int]:
        """What names the program of a final config, and about how many bytes it needs.

        `after` names the program of the trial that it starts from, which has not run yet.
        """
        run, factory = config.run, self.factory(config)
        if run.wandb:
            require_wandb()
        program = self._program(config, factory, _env_key(config))
        factory.check_size(run.num_seeds * run.num_envs)
        if program not in self._built:
            with identified(parts_of(config)):
                self._built[program] = config, factory, _bytes_per_seed(config, factory)
        if run.warm_start is not None and not begun:  # since when that run may have gone
            like = self._weights(program)
            if after:
                fitted(
                    without_terms(like), without_terms(self._weights(after)), "The increment before"
                )
            else:
                warm_weights(run, like)
        return program, run.num_seeds * self._built[program][2]

    def _weights(self, program: str) -> Any:
        config, factory, _ = self._built[program]
        return weight_shapes(config.agent, config.task(factory.spec))

    def _program(self, config: Config, factory: EnvFactory, env: str) -> str:
        """Evaluation is not traced, so a user's agent shares a program only between its seeds."""
        agent, run = config
        traced = agent.traced_values() if type(agent) in AGENTS.values() else {}
        alone = run.stop_at_return is not None or factory.backend.size
        shared = {
            name: x for name, x in config.as_dict().items() if alone or name not in (*traced, *_OWN)
        }
        objects = _ids(run.dataset, *agent.own_code().values())
        return json.dumps([env, shared, list(traced), objects, run.warm_start is None])


def _env_key(config: Config) -> str:
    stored, objects = config.as_dict(), _ids(config.run.env, config.run.observation_function)
    return json.dumps([objects, [stored[name] for name in EnvOptions.model_fields]])


def _ids(*parts: Any) -> list[int]:
    each = (x for part in parts for x in (part if type(part) is tuple else [part]))
    return [id(part) for part in each if not isinstance(part, str | None)]


def _bytes_per_seed(config: Config, factory: EnvFactory) -> int:
    """Of the frames that are stored. A user's own parts are also traced, to find their faults."""
    agent = config.agent
    loop, inputs = loop_and_inputs([config], factory, dataset_of(config, factory))
    sampler, _ = loop.agent.sampler, loop.normalizer  # both check options
    rows, (start, rate, _) = loop.task.ring_rows(sampler.capacity), sampler.cadence
    start = max(0, start - loop.task.data_rows)
    if (loop.task.total_rows - start) * rate < 1:
        needed = math.ceil(start + 1 / rate) * loop.task.row_steps if rate else math.inf
        raise UsageError(
            f"It would end before its first update, which is due at step {needed:,}. "
            "Raise total_steps, or lower num_envs or the steps that an update waits for."
        )
    if agent.own_code() or agent.reset_every or type(agent) not in AGENTS.values():
        jax.eval_shape(loop.init, *inputs)
    frames = jax.tree.map(lambda x: np.empty(x.shape, x.dtype), jax.tree.leaves(factory.spec.frame))
    return rows * loop.task.num_envs * (tree_bytes(frames) + _ROW_BYTES)
