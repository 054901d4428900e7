"""One env with gymnax's interface, in whichever of its forms, as a `reset` and a `step`."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree, PRNGKey
from jax import Array

from rljax.envs.gymnasium import replies
from rljax.envs.interface import TimeLimit
from rljax.envs.jax.time_limit import LimitField, limit_fields
from rljax.envs.spec import EnvSpec, fields
from rljax.errors import EnvError, UsageError

_FINAL_KEYS = "final_observation", "final_obs"


class JaxEnv:
    """Its `step` tells a time limit from an ending, and shows the final observation at one.

    `action` is any that the env takes, and `limit` the user's `max_episode_steps`.
    """

    def __init__(self, name: str, env: Any, params: Any, action: Array, limit: int | None) -> None:
        self._name, self._action = name, action
        self._reset_name, self._step_name = (_method(env, x) for x in ("reset", "step"))
        self._field, self._env_applies_limit = self._find_limit(env, params)
        self.limit = TimeLimit(limit, "max_episode_steps") if limit else None
        self.env, self.params = env, params
        if self._field:
            self.limit = self.limit or TimeLimit(int(self._field.value), str(self._field))
            self.env, self.params = self._field.set_to(self.limit.steps, env, params)
            self._relaxed = self._field.set_to(self.limit.steps + 1, env, params)

    def reset(self, key: PRNGKey) -> tuple[ArrayTree, ArrayTree]:
        return self._reset(self.env, self.params, key)

    def step(self, key: PRNGKey, state: ArrayTree, action: Array) -> tuple:
        """The observation, state, reward, terminated, truncated and info.

        The caller counts the steps, and also truncates at `limit`.
        """
        step = partial(self._step, self._step_name, key=key, state=state, action=action)
        observation, later, reward, terminated, truncated, info = step(self.env, self.params)
        resets_itself = self._step_name == "step"
        for final in (info[key] for key in _FINAL_KEYS if resets_itself and key in info):
            if jax.tree.map(jnp.shape, final) == jax.tree.map(jnp.shape, observation):
                observation = where(truncated, final, observation)
        if not self._env_applies_limit:
            return observation, later, reward, terminated, truncated, info
        # An ending that one more step's allowance would have avoided is the time limit.
        unreset, _, _, ended, cut, _ = step(*self._relaxed)
        at_limit = (terminated | truncated) & ~(ended | cut)
        if resets_itself:  # a wrapper that changes observations may not change the final one
            observation = where(at_limit, unreset, observation)
        return observation, later, reward, terminated & ended, truncated | at_limit, info

    def checked_info(self, spec: EnvSpec) -> dict[str, Any]:
        """Trace a reset and a step, check their shapes, and return those of the info."""

        def both() -> tuple:
            first, state = self.reset(key := jax.random.key(0))
            return first, self.step(key, state, self._action)

        zeros = jax.tree.map(lambda x: np.zeros(x.shape), jax.eval_shape(both))
        first, (observation, _, reward, *_, info) = zeros
        for path, field in fields(spec.raw):
            for shown in first, observation:
                replies.checked_part(self._name, shown, path, field)
        replies.checked_number(self._name, "its reward", reward)
        return info

    def _find_limit(self, env: Any, params: Any) -> tuple[LimitField | None, bool]:
        """The field that holds it, and whether the method that we call applies it."""

        def flags(method: str, env: Any, params: Any) -> Any:
            _, state = self._reset(env, params, key := jax.random.key(0))
            return self._step(method, env, params, key, state, self._action)[3:5]

        candidates = list(limit_fields(env, params))
        for method in dict.fromkeys((self._step_name, "step")):
            for field in candidates if hasattr(env, method) else ():
                if field.decides(partial(flags, method), env, params):
                    return field, method == self._step_name
        # With a `step` that ignores it, it is a default that the env has only inherited.
        declared = [x for x in candidates if x.name == "max_steps_in_episode"]
        return (declared[0] if declared and not hasattr(env, "step") else None), False

    def _reset(self, env: Any, params: Any, key: PRNGKey) -> tuple[ArrayTree, ArrayTree]:
        reply = self._call("reset", getattr(env, self._reset_name), (2,), key, params)
        return jax.tree.map(jnp.asarray, reply)

    def _step(
        self, method: str, env: Any, params: Any, key: PRNGKey, state: ArrayTree, action: Array
    ) -> tuple:
        reply = self._call("step", getattr(env, method), (5, 6), key, state, action, params)
        observation, later, reward, *flags, info = reply
        if len(flags) == 1:  # from gymnax 1.0 on, `step_env` leaves the second to `is_truncated`
            asks = method == "step_env" and hasattr(env, "is_truncated")
            flags.append(asks and env.is_truncated(later, params))
        for flag in flags:
            replies.checked_number(self._name, "done", np.zeros(jnp.shape(flag)))
        terminated, truncated = (jnp.asarray(flag, bool).reshape(()) for flag in flags)
        return observation, later, reward, terminated, truncated, info

    def _call(self, role: str, method: Any, counts: tuple[int, ...], *arguments: Any) -> tuple:
        try:
            reply = method(*arguments)
        except EnvError, UsageError:
            raise
        except Exception as error:
            raise replies.raised(self._name, role, error) from error
        if not isinstance(reply, tuple) or len(reply) not in counts:
            raise EnvError(
                f"{self._name} should return (observation, state) from reset, and "
                f"(observation, state, reward, done, info) from step, but its {role} does not."
            )
        return reply


def _method(env: Any, name: str) -> str:
    """`step_env`, which does not reset, unless a wrapper or a subclass has changed `step`."""
    for kind in type(env).__mro__:
        for candidate in f"{name}_env", name:
            if candidate in vars(kind):
                return candidate
    return name if hasattr(env, name) else f"{name}_env"


def where(condition: Array, yes: ArrayTree, no: ArrayTree) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)
