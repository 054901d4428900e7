"""Envs written in JAX, which are traced into the loop and run wholly on the device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array, lax

from rljax.envs.interface import Outcome, Simulators
from rljax.envs.jax.single import JaxEnv, where
from rljax.envs.keys import advance_key, first_keys
from rljax.envs.spec import EnvSpec, pick
from rljax.envs.success import UNTOLD, success_in


class _Env(NamedTuple):
    """One env's whole state, and its last step."""

    key: Array  # as plain data
    state: ArrayTree
    time: Array
    observation: ArrayTree
    reward: Array
    terminated: Array
    truncated: Array
    info: dict[str, ArrayTree]
    success: Any = UNTOLD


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
        step = token.observation, token.reward, token.terminated, token.truncated
        return token, Outcome(*step, over, success=token.success)

    def send(self, token: _Env, action: Array) -> _Env:
        ended, stepped = token.terminated | token.truncated, jax.vmap(self._held)(token, action)

        def restarted() -> _Env:
            begun = jax.vmap(lambda key: self._typed(self._begin(key)))(token.key)
            return jax.vmap(where)(ended, begun, stepped)

        return lax.cond(ended.any(), restarted, lambda: stepped)

    def _held(self, env: _Env, action: Array) -> _Env:
        """The action, repeated until the episode ends."""

        def again(_: Array, env: _Env) -> _Env:
            later = self._typed(self._step(env, action))
            later = later._replace(reward=env.reward + later.reward)
            return where(env.terminated | env.truncated, env, later)

        env = self._typed(self._step(env, action))
        return lax.fori_loop(1, self._repeat, again, env) if self._repeat > 1 else env

    def _begin(self, data: Array) -> _Env:
        data, key = advance_key(data)
        (observation, state), no = self._env.reset(key), jnp.zeros((), bool)
        return _Env(data, state, jnp.int32(0), self._seen(observation), jnp.float32(0), no, no, {})

    def _step(self, env: _Env, action: Array) -> _Env:
        data, key = advance_key(env.key)
        observation, state, reward, terminated, truncated, info = self._env.step(
            key, env.state, action
        )
        reward, time = jnp.asarray(reward, jnp.float32).reshape(()), env.time + 1
        step = self._seen(observation), reward, terminated, truncated | (time >= self._limit)
        return _Env(data, state, time, *step, {k: info[k] for k in self._logged}, success_in(info))

    def _seen(self, observation: ArrayTree) -> ArrayTree:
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
