"""From an id, a function, a `module:name` or a ready env to something that makes the env."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import VectorEnv

from rljax.envs.options import EnvOptions
from rljax.errors import UsageError, did_you_mean
from rljax.options import refuse_unknown
from rljax.references import import_users_module, imported


class Constructor:
    """Can be sent to a worker process. `left_over` are the options that it does not take."""

    def __init__(self, options: EnvOptions) -> None:
        self.label, env = options.label, _imported(options.env)
        given, self.limit = options.constructor_options()
        self.ready = not (isinstance(env, str) or callable(env))
        if isinstance(env, gymnasium.Env) and not isinstance(env, VectorEnv):
            raise UsageError(
                f"Bad env {self.label}: a run needs several copies, "
                "so pass a function that returns a new one each time."
            )
        self._make: Callable[..., Any] = (lambda: env) if self.ready else env
        function = self._make
        if isinstance(env, str):
            spec = gymnasium.spec(env)
            function, self.limit = _entry_point(spec), self.limit or spec.max_episode_steps
            # Its wrappers would hide a wrong step behind their own failure to unpack it.
            bare = {"max_episode_steps": -1, "disable_env_checker": True}
            self._make = partial(gymnasium.make, replace(spec, entry_point=function), **bare)
        signature = inspect.signature(function)
        self.parameters = list(signature.parameters)
        takes_all = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        self._options = {k: v for k, v in given.items() if takes_all or k in self.parameters}
        self.left_over = {k: v for k, v in given.items() if k not in self._options}
        self._renders = "render_mode" in self.parameters or (takes_all and isinstance(env, str))
        if not isinstance(env, str):
            if self.limit and "max_episode_steps" in self.parameters:
                self._options["max_episode_steps"] = self.limit
            try:
                signature.bind(**self._options)
            except TypeError as error:
                self.refuse_left_over()
                raise UsageError(f"Cannot make {self.label} from env_options: {error}.") from None

    def __call__(self, render: bool = False) -> Any:
        drawn = {"render_mode": "rgb_array"} if render and self._renders else {}
        return self._make(**self._options | drawn)

    def refuse_left_over(self, *also_known: str) -> None:
        refuse_unknown(self.left_over, [*self.parameters, *also_known], self.label)


def _entry_point(spec: Any) -> Callable[..., Any]:
    try:
        return (
            spec.entry_point if callable(spec.entry_point) else load_env_creator(spec.entry_point)
        )
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"{spec.id} cannot run on Gymnasium: {error}") from None


def _imported(env: Any) -> Any:
    """What `module:name` names, or the id in Gymnasium's own form, `module:id`."""
    if not (isinstance(env, str) and ":" in env):
        return env
    module, _, inner = env.partition(":")
    if all(part.isidentifier() for part in module.split(".")):
        import_users_module(module, f"the env {env}")
        if inner in gymnasium.registry:
            return inner
        if "-" in inner:
            hint = did_you_mean(inner, gymnasium.registry)
            raise UsageError(f"Gymnasium has no env {inner!r} after importing {module}.{hint}")
    return imported(env, "env")
