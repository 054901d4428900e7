"""From an id, a function, a `module:name` or a ready env to something that makes the env."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import VectorEnv

from rljax.envs.env_options import EnvOptions
from rljax.envs.interface import TimeLimit
from rljax.errors import UsageError, did_you_mean
from rljax.options import refuse_unknown
from rljax.references import import_users_module, imported, signature_of

_NUMBER = re.compile(r"[-+]?\.?\d[\d.,_ e+-]*%?$")


class Constructor:
    """Can be sent to a worker process. `left_over` are the options that it does not take."""

    def __init__(self, options: EnvOptions) -> None:
        self.label, env = options.label, imported_env(options.env)
        given, limit = options.constructor_options()
        self.time_limit = TimeLimit(limit, "max_episode_steps") if limit else None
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
            function = _entry_point(spec)
            if spec.max_episode_steps and not limit:
                self.time_limit = TimeLimit(spec.max_episode_steps, "its registration")
            # Its wrappers would hide a wrong step behind their own failure to unpack it.
            bare = {"max_episode_steps": -1, "disable_env_checker": True}
            self._make = partial(gymnasium.make, replace(spec, entry_point=function), **bare)
        signature = signature_of(function)
        self.parameters, self._checks_kinds = list(signature.parameters), not options.as_format_1
        self._refuse_misread(given, {name: x.default for name, x in signature.parameters.items()})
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

    @property
    def limit(self) -> int | None:
        return self.time_limit.steps if self.time_limit else None

    def __call__(self, render: bool = False) -> Any:
        drawn = {"render_mode": "rgb_array"} if render and self._renders else {}
        return self._make(**self._options | drawn)

    def refuse_left_over(self, also_known: Mapping[str, Any] = {}) -> None:
        """`also_known` are further options, with their defaults."""
        refuse_unknown(self.left_over, [*self.parameters, *also_known], self.label)
        self._refuse_misread(self.left_over, also_known)

    def _refuse_misread(self, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        """Nothing else checks these, and an env would take any text for true."""
        for name in given.keys() & defaults.keys() if self._checks_kinds else ():
            value, default = given[name], defaults[name]
            if isinstance(value, bool) and isinstance(default, str):
                wanted = "text, so put it in quotes"
            elif isinstance(value, str) and isinstance(default, bool):
                wanted = "true or false"
            elif (
                isinstance(default, int | float) and isinstance(value, str) and _NUMBER.match(value)
            ):
                wanted = "a number, without quotes, commas or spaces"
            else:
                continue
            raise UsageError(f"Bad env_options {name} {value!r}: {self.label} takes {wanted}.")


def _entry_point(spec: Any) -> Callable[..., Any]:
    try:
        return (
            spec.entry_point if callable(spec.entry_point) else load_env_creator(spec.entry_point)
        )
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(f"{spec.id} cannot run on Gymnasium: {error}") from None


def imported_env(env: Any) -> Any:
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
