"""One tiny env on every back end that can host it, described by two pure functions."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from rljax.envs import EnvFactory, EnvOptions
from tests.envs.worker_envs import Host, Rule


class Device:
    """The newer form of gymnax's interface, with two flags."""

    def __init__(self, rule):
        self.rule = rule

    def observation_space(self, params):
        return self.rule.observation_space

    def action_space(self, params):
        return self.rule.action_space

    def reset_env(self, key, params):
        state = self.rule.begin(jax.random.uniform(key))
        return self.rule.show(state), state

    def step_env(self, key, state, action, params):
        state, *outcome = self.rule.move(state, action)
        return self.rule.show(state), state, *outcome, self.rule.tell(state)


@struct.dataclass
class Params:
    max_steps_in_episode: int = 5
    cliff: int = 99


class Gymnax:
    """Counts its steps, and has one `done` for the cliff and the time limit, as gymnax does."""

    default_params = Params()

    def observation_space(self, params):
        return spaces.Box(0, 99, (1,))

    def action_space(self, params):
        return spaces.Discrete(2)

    def reset_env(self, key, params):
        return jnp.zeros(1), 0

    def step_env(self, key, time, action, params):
        time += 1.0
        done = (time >= params.cliff) | (time >= params.max_steps_in_episode)
        return time[None], time, 1.0, done, {"time": time}

    reset = reset_env

    def step(self, key, time, action, params):
        observation, time, reward, done, info = self.step_env(key, time, action, params)
        return jnp.where(done, 0, observation), jnp.where(done, 0, time), reward, done, info


class Glance(nn.Module):
    """Sees four pixels, for tests of pictures that need no convolution compiled."""

    def __call__(self, pictures):
        return pictures.reshape(len(pictures), -1)[:, :4] / 255


def _vector(kind, mode, rule, size):
    spawned = {"context": "spawn"} if kind is AsyncVectorEnv else {}
    envs = kind([partial(Host, rule)] * size, autoreset_mode=mode, **spawned)
    return envs if kind is AsyncVectorEnv else VectorWrapper(envs)


def hosted(backend, rule: Rule, size=4, workers=1) -> dict[str, Any]:
    """The settings that put `rule` on a back end. A vector env has `size` envs."""
    if backend == "jax":
        return {"env": Device(rule)}
    if backend.startswith("gymnasium"):
        apart = {"num_workers": workers} if backend == "gymnasium-async" else {}
        return {"env": partial(Host, rule), "backend": backend, **apart}
    if backend == "sync":
        return {"env": SyncVectorEnv([partial(Host, rule)] * size, autoreset_mode="SameStep")}
    kind, _, mode = backend.rpartition("-")
    return {"env": partial(_vector, AsyncVectorEnv if kind else SyncVectorEnv, mode, rule, size)}


SINGLE = ["gymnasium", "gymnasium-async", "jax", "sync"]
VECTOR = ["NextStep", "SameStep", "Disabled"]


def drive(settings, steps, size=1, action=0, step_cap=None):
    """Each step's time step and score, `[step, row]`, under one fixed action, and the envs."""
    factory = EnvFactory(EnvOptions(**settings))
    envs = factory.open(list(range(1, size + 1)), step_cap)

    def step(handle, _):
        handle, timestep, score = envs.recv(handle)
        return envs.send(handle, action + envs.spec.actions.zeros(envs.size)), (timestep, score)

    try:
        run = jax.jit(lambda handle: jax.lax.scan(step, handle, length=steps))
        handle, shown = jax.device_get(run(envs.reset()))
        envs.raise_error(handle)
    finally:
        envs.close()
    return *shown, envs
