"""Envs written in JAX, which are traced into the loop and run wholly on the device."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rljax.envs import replies
from rljax.envs.interface import Outcome, Simulators
from rljax.envs.keys import advance_key, first_keys
from rljax.envs.spec import EnvSpec, fields, pick
from rljax.errors import EnvError, UsageError

_LIMIT = "max_steps_in_episode"


class JaxEnv:
    """One env with gymnax's interface, whose `step` tells time limits from endings."""

    def __init__(self, name: str, env: Any, params: Any, limit: int | None) -> None:
        self._name, self.limit, self.params = name, limit, params
        # gymnax's `step` resets by itself, and so hides the final observation. But a wrapper passes
        # `step_env` through to the env inside, and then only `step` includes the wrapper.
        plain = hasattr(type(env), "step_env")
        self._reset, self._step = (env.reset_env, env.step_env) if plain else (env.reset, env.step)
        self._plain, self._relaxed = plain, None
        if _LIMIT in self.parameter_names(params):
            own = getattr(params, _LIMIT)
            self.limit = limit or int(own)
            typed = 0 * own + self.limit  # an env may rely on its being a float
            self.params = dataclasses.replace(params, **{_LIMIT: typed})
            self._relaxed = dataclasses.replace(params, **{_LIMIT: typed + 1})

    @staticmethod
    def parameter_names(params: Any) -> list[str]:
        return (
            [f.name for f in dataclasses.fields(params)] if dataclasses.is_dataclass(params) else []
        )

    def reset(self, key: Array) -> tuple[Any, Any]:
        return jax.tree.map(jnp.asarray, self._call("reset", self._reset, (2,), key, self.params))

    def step(self, key: Array, state: Any, action: Array) -> tuple:
        """The observation, state, reward, terminated, truncated and info."""
        reply = self._call("step", self._step, (5, 6), key, state, action, self.params)
        if len(reply) == 6:
            return reply
        observation, later, reward, done, info = reply
        if self._relaxed is None:
            return observation, later, reward, done, False, info
        # An ending that one more step's allowance would have avoided is the time limit.
        unreset, _, _, ended, _ = self._step(key, state, action, self._relaxed)
        truncated = jnp.logical_and(done, jnp.logical_not(ended))
        if not self._plain:
            observation = _where(truncated, unreset, observation)
        return observation, later, reward, jnp.logical_and(done, ended), truncated, info

    def checked_info(self, spec: EnvSpec) -> dict[str, Any]:
        """Trace a reset and a step, check their shapes, and return those of the info."""

        def both() -> tuple:
            key = jax.random.key(0)
            first, state = self.reset(key)
            return first, self.step(key, state, spec.actions.to_env(spec.actions.zeros(1))[0])

        zeros = jax.tree.map(lambda x: np.zeros(x.shape), jax.eval_shape(both))
        first, (observation, _, reward, terminated, _, info) = zeros
        for path, field in fields(spec.raw):
            for shown in first, observation:
                replies.checked_part(self._name, shown, path, field)
        replies.checked_number(self._name, "its reward", reward)
        replies.checked_number(self._name, "done", terminated)
        return info

    def _call(self, role: str, method: Any, counts: tuple[int, ...], *arguments: Any) -> tuple:
        try:
            reply = method(*arguments)
        except (EnvError, UsageError):
            raise
        except Exception as error:
            raise replies.raised(self._name, role, error) from error
        if not isinstance(reply, tuple) or len(reply) not in counts:
            raise EnvError(
                f"{self._name} should return (observation, state) from reset, and "
                f"(observation, state, reward, done, info) from step, but its {role} does not."
            )
        return reply


class _Env(NamedTuple):
    """One env's whole state, and its last step."""

    key: Array  # as plain data
    state: Any
    time: Array
    observation: Any
    reward: Array
    terminated: Array
    truncated: Array
    info: dict[str, Any]


class JaxEnvs(Simulators):
    """`send` takes the step, and `recv` reads it from the token."""

    can_be_saved = True

    def __init__(
        self,
        env: JaxEnv,
        spec: EnvSpec,
        seeds: Sequence[int],
        limit: int,
        repeat: int,
        logged: Sequence[str],
    ) -> None:
        super().__init__(len(seeds))
        self._env, self._spec, self._seeds = env, spec, np.array(seeds, np.uint32)
        self._limit, self._repeat, self._logged = limit, repeat, logged
        # A reset may give 0 where a step gives a float, so types are those that steps settle on.
        action = jax.eval_shape(lambda: spec.actions.to_env(spec.actions.zeros(1))[0])
        like = jax.eval_shape(self._begin, jax.ShapeDtypeStruct((2,), np.uint32))
        for _ in range(2):
            like = jax.eval_shape(self._step, like, action)
        self._like = like
        self._first = jax.jit(jax.vmap(lambda key: self._typed(self._begin(key))))

    def reset(self, nonce: int) -> _Env:
        return self._first(first_keys(self._seeds, nonce))

    def recv(self, token: _Env) -> tuple[_Env, Outcome]:
        over = token.terminated | token.truncated
        if self._logged:
            lax.cond(
                over.any(),
                lambda: self.callbacks(self.infos.add_finished, (), token.info, over),
                tuple,
            )
        return token, Outcome(
            token.observation, token.reward, token.terminated, token.truncated, over
        )

    def send(self, token: _Env, action: Array) -> _Env:
        ended, stepped = token.terminated | token.truncated, jax.vmap(self._held)(token, action)

        def restarted() -> _Env:
            begun = jax.vmap(lambda key: self._typed(self._begin(key)))(token.key)
            return jax.vmap(_where)(ended, begun, stepped)

        return lax.cond(ended.any(), restarted, lambda: stepped)

    def _held(self, env: _Env, action: Array) -> _Env:
        """The action, repeated until the episode ends."""

        def again(_: Array, env: _Env) -> _Env:
            later = self._typed(self._step(env, action))
            later = later._replace(reward=env.reward + later.reward)
            return _where(env.terminated | env.truncated, env, later)

        env = self._typed(self._step(env, action))
        return lax.fori_loop(1, self._repeat, again, env) if self._repeat > 1 else env

    def _begin(self, data: Array) -> _Env:
        data, key = advance_key(data)
        (observation, state), no = self._env.reset(key), jnp.zeros((), bool)
        return _Env(data, state, jnp.int32(0), self._seen(observation), jnp.float32(0), no, no, {})

    def _step(self, env: _Env, action: Array) -> _Env:
        data, key = advance_key(env.key)
        observation, state, reward, *flags, info = self._env.step(key, env.state, action)
        terminated, truncated = (jnp.asarray(flag, bool).reshape(()) for flag in flags)
        reward, time = jnp.asarray(reward, jnp.float32).reshape(()), env.time + 1
        truncated, info = truncated | (time >= self._limit), {k: info[k] for k in self._logged}
        return _Env(data, state, time, self._seen(observation), reward, terminated, truncated, info)

    def _seen(self, observation: Any) -> Any:
        raw = self._spec.raw
        return jax.tree.map(
            lambda f, x: jnp.asarray(x).astype(f.dtype), raw, pick(raw, observation)
        )

    def _typed(self, env: _Env) -> _Env:
        info = env.info or jax.tree.map(jnp.zeros_like, self._like.info)
        pairs = self._like, env._replace(info=info)
        return jax.tree.map(
            lambda like, x: jnp.broadcast_to(x, like.shape).astype(like.dtype), *pairs
        )


def _where(condition: Array, yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)
