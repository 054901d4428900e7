"""From a Gymnasium env or vector env to a back end for batches of it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from rljax.envs.action_names import known_names, own_names, with_subset
from rljax.envs.action_spaces import ContinuousActions
from rljax.envs.constructor import Constructor
from rljax.envs.env_options import BackendName, EnvOptions
from rljax.envs.gymnasium import random_play, replies, vector, wrapper_state, wrappers
from rljax.envs.gymnasium.global_random import seeded
from rljax.envs.gymnasium.group import Group
from rljax.envs.gymnasium.workers import Workers
from rljax.envs.hosted import Host, Hosted
from rljax.envs.interface import Backend, GoalRules, Simulators, TimeLimit, Use
from rljax.envs.spaces import spec_from_spaces
from rljax.errors import UNSENDABLE, UsageError
from rljax.machine import usable_cores

_SLOW_SECONDS = 300e-6  # a step that takes longer pays for the trip to a worker and back
_MOST_WORKERS = 32  # unless the user says otherwise


def gymnasium_backend(example: Any, constructor: Constructor, options: EnvOptions) -> Backend:
    """`example` is a first env from `constructor`, which is tried and then closed."""
    with ExitStack() as stack:
        if not constructor.ready:
            stack.enter_context(closing(example))
        constructor.refuse_left_over()
        if options.backend == "jax":
            raise UsageError(f"{options.label} is not a JAX env. Leave backend at auto.")
        with seeded():
            maker = _Maker(example, constructor, options)
        timed = with_subset(maker.spec, options.actions, lambda: maker.names)
        example = example if maker.size else maker.with_mask(example)
        if not (maker.size or options.stateful_wrappers):
            wrapper_state.refuse_memory(example, maker.make_one, timed)
        rules = maker.rules(Use())._replace(owned=False)
        with closing(maker.host(lambda: example, range(maker.size or 1), rules)) as host:
            before = host.random.python_state()
            maker.workers = _workers(random_play.step_time(host, timed), maker, options)
            maker.draws = host.random.python_state() != before
    backend = Backend(maker.spec, "gymnasium", maker.make, maker.limit, lambda: maker.names)
    backend = replace(
        backend, info_keys=tuple(maker.info), layers=maker.layers, goal_rules=maker.goal_rules
    )
    if maker.size:
        notes = ("each env takes two rows of the batch, as it resets within a step",)
        shape = {
            "size": maker.size,
            "slots_per_env": maker.slots_per_env,
            "reusable": not constructor.ready,
        }
        return replace(backend, notes=notes * (maker.slots_per_env - 1), **shape)
    name: BackendName = "gymnasium-async" if maker.workers else "gymnasium"
    return replace(
        backend, name=name, problems=partial(random_play.problems, maker.make_one, timed)
    )


class _Maker:
    workers = 0
    draws = False  # whether the env was seen to use Python's global `random`

    def __init__(self, example: Any, constructor: Constructor, options: EnvOptions) -> None:
        name, self._constructor, self._options = options.label, constructor, options
        self.size, self.slots_per_env = None, 1
        self._mask: wrappers.HiddenMask | None = None
        for space in "observation_space", "action_space":
            if not hasattr(example, space):
                raise UsageError(f"{name} has no {space}. Set it in the constructor.")
        self.info = replies.reset(name, example, 0)[1]
        if isinstance(example, VectorEnv):
            self.size, self.info = example.num_envs, vector.info_of(self.info, 0)
            if type(example) is not SyncVectorEnv:
                self.slots_per_env = vector.slots_per_env(vector.autoreset_mode(name, example))
                if options.action_repeat > 1:
                    raise UsageError(
                        f"action_repeat cannot step only some envs of {name}. "
                        "Pass a function that makes one env."
                    )
        with ExitStack() as stack:
            self._look_inside(example, _all_layers(example, stack))
        self.names = own_names(example.unwrapped) or known_names(name.rpartition(":")[2])

    def _look_inside(self, example: Any, stack: list[Any]) -> None:
        name, options = self._options.label, self._options
        self.layers = tuple(type(layer) for layer in stack)
        if not options.stateful_wrappers:
            wrapper_state.refuse_running_statistics(name, stack)
        limits = [TimeLimit(steps, f"its {kind}") for steps, kind in wrappers.time_limits(stack)]
        self.limit = min(filter(None, [self._constructor.time_limit, *limits]), default=None)
        spaces = wrappers.spaces_of(example)[0], wrappers.bounded_actions(name, stack)
        self.spec = spec_from_spaces(name, *spaces, self.info, options.mask_keys)
        self.goal_rules = GoalRules.of(stack, spaces[0])
        if (
            self.spec.mask
            or isinstance(self.spec.actions, ContinuousActions)
            or options.as_format_1
        ):
            return
        mask = wrappers.hidden_mask(name, stack, options.mask_keys)
        if mask is None:
            return
        if type(example) is SyncVectorEnv or not self.size:
            self._mask = mask._replace(depth=mask.depth - bool(self.size))
            single = example.envs[0] if self.size else example
            first = replies.reset(name, self.with_mask(single), 0)[1]
        elif mask.method:
            first = {mask.key: vector.masks_from(example, mask.method)[0]}
        else:
            raise UsageError(
                f"{name} has a wrapper that drops the {mask.key} from its observations. "
                "Pass a function that makes one env, or turn action_mask off."
            )
        self.spec = spec_from_spaces(name, *spaces, first, [mask.key])
        if not self.spec.mask:
            raise UsageError(f"{name} has a wrapper that drops the info, and so its {mask.key}.")

    def with_mask(self, env: gymnasium.Env) -> gymnasium.Env:
        return _with_mask(self._mask, env)

    @property
    def make_one(self) -> Callable[..., gymnasium.Env]:
        """It can be sent to a worker."""
        return partial(_make_one, self._constructor, self._mask)

    def rules(self, use: Use) -> replies.Rules:
        options, repeat = self._options, self._options.action_repeat
        continuous = isinstance(self.spec.actions, ContinuousActions)
        return replies.Rules(
            self.spec,
            use.limit(self._constructor.limit, repeat),
            repeat,
            logged=() if use.evaluating else options.log_info,
            mask_keys=() if continuous else options.mask_keys,
            owned=not self._constructor.ready,
            draws=self.draws or bool(self.workers),
        )

    def host(
        self, make: Callable[[], Any], seeds: Sequence[int], rules: replies.Rules
    ) -> Group | vector.VectorHost:
        if not self.size:
            return Group(make, seeds, rules)
        with seeded(seeds[0]):
            made = make()
        if type(made) is SyncVectorEnv:  # whose envs we can step ourselves, whatever its mode
            return Group(map(self.with_mask, made.envs).__next__, seeds, rules)
        return vector.VectorHost(made, seeds, rules)

    def make(self, seeds: Sequence[int], use: Use) -> Simulators:
        host: Host
        if self.workers and not use.render:
            host = Workers(self.make_one, seeds, self.rules(use), self.workers)
        else:
            make = self._constructor if self.size else self.make_one
            host = self.host(partial(make, use.render), seeds, self.rules(use))
        return Hosted(self.spec, self.slots_per_env * len(seeds), host)

    def unsendable(self) -> str | None:
        """Why worker processes could not make this env."""
        if self.size:
            return "it is a vector env already"
        try:
            cloudpickle.dumps(self._constructor)
        except UNSENDABLE as error:
            return str(error)
        return None


def _all_layers(env: Any, stack: ExitStack) -> list[Any]:
    """Those of a vector env go on into one of its envs."""
    outer = wrappers.layers(env)
    if isinstance(outer[-1], SyncVectorEnv):
        return outer + wrappers.layers(outer[-1].envs[0])
    if isinstance(outer[-1], AsyncVectorEnv):
        return outer + wrappers.layers(stack.enter_context(closing(outer[-1].env_fns[0]())))
    return outer


def _with_mask(mask: wrappers.HiddenMask | None, env: gymnasium.Env) -> gymnasium.Env:
    return env if mask is None else mask.put_in_info(env)


def _make_one(
    constructor: Constructor, mask: wrappers.HiddenMask | None, render: bool = False
) -> gymnasium.Env:
    return _with_mask(mask, constructor(render))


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
    return options.num_workers or round(min(_MOST_WORKERS, usable_cores() / max(step.busy, 0.01)))
