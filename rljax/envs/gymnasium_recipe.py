"""From a Gymnasium env or vector env to a recipe for batches of it."""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
from gymnasium.vector import SyncVectorEnv, VectorEnv

from rljax.envs import random_play, replies, vector
from rljax.envs.action_names import known_names, own_names, with_subset
from rljax.envs.actions import ContinuousActions
from rljax.envs.constructor import Constructor
from rljax.envs.group import Group
from rljax.envs.hosted import Host, Hosted
from rljax.envs.interface import Recipe, Simulators, Use
from rljax.envs.options import EnvOptions
from rljax.envs.spaces import spec_from_spaces
from rljax.envs.workers import Workers
from rljax.errors import UsageError

_SLOW_SECONDS = 300e-6  # a step that takes longer pays for the trip to a worker and back
_MOST_WORKERS = 32  # unless the user says otherwise


def gymnasium_recipe(example: Any, constructor: Constructor, options: EnvOptions) -> Recipe:
    """`example` is a first env from `constructor`, which is tried and then closed."""
    with ExitStack() as stack:
        if not constructor.ready:
            stack.enter_context(closing(example))
        constructor.refuse_left_over()
        if options.backend == "jax":
            raise UsageError(f"{options.label} is not a JAX env. Leave backend at auto.")
        maker = _Maker(example, constructor, options)
        timed = with_subset(maker.spec, options.actions, lambda: maker.names)
        host = maker.host(example, range(maker.size or 1), maker.rules(Use())._replace(owned=False))
        with closing(host):
            maker.workers = _workers(random_play.step_time(host, timed), maker, options)
    recipe = Recipe(maker.spec, "gymnasium", maker.make, maker.limit, lambda: maker.names)
    recipe = replace(recipe, info_keys=tuple(maker.info))
    if maker.size:
        notes = ("each env takes two rows of the batch, as it resets within a step",)
        shape = {"size": maker.size, "lanes": maker.lanes, "reusable": not constructor.ready}
        return replace(recipe, notes=notes * (maker.lanes - 1), **shape)
    backend: Any = "gymnasium-async" if maker.workers else "gymnasium"
    return replace(
        recipe, backend=backend, problems=partial(random_play.problems, constructor, timed)
    )


class _Maker:
    workers = 0

    def __init__(self, example: Any, constructor: Constructor, options: EnvOptions) -> None:
        name, self._constructor, self._options = options.label, constructor, options
        self.size, self.lanes, self.limit = None, 1, constructor.limit
        for space in "observation_space", "action_space":
            if not hasattr(example, space):
                raise UsageError(f"{name} has no {space}. Set it in the constructor.")
        self.info = replies.reset(name, example, 0)[1]
        spaces = example.observation_space, example.action_space
        if isinstance(example, VectorEnv):
            self.size, self.info = example.num_envs, vector.info_of(self.info, 0)
            spaces = example.single_observation_space, example.single_action_space
            if type(example) is not SyncVectorEnv:
                self.lanes = vector.lanes(vector.autoreset_mode(name, example))
                if options.action_repeat > 1:
                    raise UsageError(
                        f"action_repeat cannot step only some envs of {name}. "
                        "Pass a function that makes one env."
                    )
        elif example.has_wrapper_attr("_max_episode_steps"):
            own = example.get_wrapper_attr("_max_episode_steps")
            self.limit = min(own, self.limit or own)
        self.spec = spec_from_spaces(name, *spaces, self.info, options.action_mask)
        self.names = own_names(example.unwrapped) or known_names(name.rpartition(":")[2])

    def rules(self, use: Use) -> replies.Rules:
        options, repeat = self._options, self._options.action_repeat
        return replies.Rules(
            self.spec,
            use.limit(self._constructor.limit, repeat),
            repeat,
            logged=() if use.evaluating else options.log_info,
            masks=options.action_mask and not isinstance(self.spec.actions, ContinuousActions),
            owned=not self._constructor.ready,
        )

    def host(self, made: Any, seeds: Sequence[int], rules: replies.Rules) -> Host:
        if type(made) is SyncVectorEnv:  # whose envs we can step ourselves, whatever its mode
            return Group(made.envs, seeds, rules)
        if isinstance(made, VectorEnv):
            return vector.VectorHost(made, seeds, rules)
        return Group([made, *(self._constructor() for _ in seeds[1:])], seeds, rules)

    def make(self, seeds: Sequence[int], use: Use) -> Simulators:
        host: Host
        if self.workers and not use.render:
            host = Workers(self._constructor, seeds, self.rules(use), self.workers)
        else:
            host = self.host(self._constructor(use.render), seeds, self.rules(use))
        return Hosted(self.spec, self.lanes * len(seeds), host)

    def unsendable(self) -> str | None:
        """Why worker processes could not make this env."""
        if self.size:
            return "it is a vector env already"
        try:
            cloudpickle.dumps(self._constructor)
        except (pickle.PickleError, TypeError, RuntimeError, ValueError) as error:
            return str(error)
        return None


def _workers(step: random_play.StepTime, maker: _Maker, options: EnvOptions) -> int:
    """One for each core, or more if the env mostly waits. 0 keeps the envs in this process."""
    if options.backend == "gymnasium":
        if options.num_workers:
            raise UsageError("num_workers has no effect with backend gymnasium. Leave it at auto.")
        return 0
    asked = options.backend == "gymnasium-async" or options.num_workers
    if not asked and step.seconds < _SLOW_SECONDS:
        return 0
    if reason := maker.unsendable():
        if asked:
            raise UsageError(f"Cannot send {options.label} to worker processes: {reason}.")
        return 0
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return options.num_workers or round(min(_MOST_WORKERS, cores / max(step.busy, 0.01)))
