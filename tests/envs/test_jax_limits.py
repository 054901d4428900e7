"""Time limits of real JAX envs. `.ci/run` also runs this file with gymnax 0.0.9."""

from typing import NamedTuple

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from gymnax.environments.classic_control import CartPole, Pendulum
from gymnax.wrappers.purerl import FlattenObservationWrapper, GymnaxWrapper, LogWrapper
from numpy.testing import assert_allclose

import rljax
from rljax.envs import EnvFactory, EnvOptions
from tests.backends import drive


@pytest.fixture(autouse=True)
def _others_code_promotes_ranks():
    with jax.numpy_rank_promotion("allow"):
        yield


def test_the_documented_cartpole_ends_at_500():
    never_falls = {"env_id": "CartPole-v1", "theta_threshold_radians": 1e9, "x_threshold": 1e9}
    env, params = gymnax.make(never_falls.pop("env_id"))
    _, score, _ = drive({"env": (env, params), "env_options": never_falls}, 503, step_cap=100_000)
    assert (np.flatnonzero(score.over).tolist(), score.reward[:501].sum()) == ([500], 500)
    facts = rljax.inspect("gymnax:make", env_options={"env_id": "CartPole-v1"}).facts
    assert facts["time limit"] == "500 steps, from params.max_steps_in_episode"
    assert facts["made by"].endswith("cartpole.CartPole")


class Negated(GymnaxWrapper):
    """As people write them, it does not know of the final observation in the info."""

    def reset(self, key, params):
        observation, state = self._env.reset(key, params)
        return -observation, state

    def step(self, key, state, action, params):
        observation, *rest = self._env.step(key, state, action, params)
        return -observation, *rest


class Generous(Pendulum):
    def step(self, key, state, action, params):
        observation, state, _, *rest = super().step(key, state, action, params)
        return observation, state, 7.0, *rest


@pytest.mark.parametrize(
    ("env", "sign"),
    [
        (Pendulum(), 1),
        (FlattenObservationWrapper(Pendulum()), 1),
        (LogWrapper(Negated(Pendulum())), -1),
        (Generous(), 1),
    ],
    ids=lambda x: type(x).__name__,
)
@pytest.mark.parametrize(
    "limit", [{"env_options": {"max_steps_in_episode": 3}}, {"max_episode_steps": 3}], ids=str
)
def test_a_time_limit_shows_the_final_observation(env, sign, limit):
    timestep, *_ = drive({"env": env, **limit}, 8, action=0.0)
    assert timestep.truncated[:, 0].tolist() == [False, False, False, True] * 2
    assert not timestep.terminated.any()
    assert (timestep.reward[1:4] == 7).all() == isinstance(env, Generous)
    (cosine, sine, speed), final = sign * timestep.observation[2:4, 0]
    speed += 15 * sine * 0.05  # the pendulum's own equation, without a torque
    angle = np.arctan2(sine, cosine) + speed * 0.05
    assert_allclose(final, [np.cos(angle), np.sin(angle), speed], atol=1e-5)


@pytest.mark.parametrize("wrap", [lambda env: env, FlattenObservationWrapper])
def test_a_fall_is_terminal_and_max_episode_steps_can_raise_the_limit(wrap):
    timestep, *_ = drive({"env": wrap(CartPole())}, 30)
    assert timestep.terminated.any()
    assert not timestep.truncated.any()
    timestep, *_ = drive({"env": wrap(Pendulum()), "max_episode_steps": 203}, 205, action=0.0)
    assert np.flatnonzero(timestep.truncated | timestep.terminated).tolist() == [203]


def test_craftax_is_truncated_at_its_limit():
    # Its first import draws its textures, which only this test should wait for.
    from craftax.craftax_env import make_craftax_env_from_name

    env = make_craftax_env_from_name("Craftax-Classic-Symbolic-v1", auto_reset=True)
    settings = {"env": env, "env_options": {"max_timesteps": 2}, "max_episode_steps": 5}
    timestep, *_ = drive(settings, 7)
    assert np.flatnonzero(timestep.truncated).tolist() == [5]
    assert not timestep.terminated.any()


class Own(NamedTuple):
    max_steps: int = 4
    horizon: int = 2  # of a forecast, which ends nothing


class Clock:
    default_params = Own()
    observation_space = staticmethod(lambda params: spaces.Box(0, 99, (1,)))
    action_space = staticmethod(lambda params: spaces.Discrete(2))

    def reset_env(self, key, params):
        return jnp.zeros(1), 0.0

    def step_env(self, key, time, action, params):
        return time[None] + 1, time + 1, 1.0 * params.horizon, self.over(time + 1, params), {}

    def over(self, time, params):
        return time >= params.max_steps


class LimitInside(Clock):
    def __init__(self):
        self.episode_length = 3

    def over(self, time, params):
        return time >= self.episode_length


class Cliff(Clock):
    def over(self, time, params):
        return time >= 6


@pytest.mark.parametrize(
    ("env", "length", "origin"),
    [
        (Clock, 4, "params.max_steps"),
        (LimitInside, 3, "its attribute episode_length"),
        (Cliff, 6, None),
    ],
)
def test_only_a_field_that_decides_the_ending_is_a_time_limit(env, length, origin):
    assert EnvFactory(EnvOptions(env=env)).backend.time_limit == (origin and (length, origin))
    timestep, *_ = drive({"env": env}, length + 1)
    assert (timestep.truncated[-1, 0], timestep.terminated[-1, 0]) == (bool(origin), not origin)
    assert timestep.first[:, 0].tolist() == [True] + [False] * length
