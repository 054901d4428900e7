"""Under the default preset, the units of an env's rewards and observations make no difference."""

from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

from rljax.agents import AGENTS, DQN
from rljax.config.resolving import Config
from rljax.envs import DiscreteActions, EnvSpec, Field
from rljax.learning import reward_units
from rljax.learning.normalizer import Normalizer
from rljax.loop import Actor
from rljax.run.program import Program
from tests.harness import CONTINUOUS, SMALL
from tests.probes import Probe

REWARD_UNITS = 1.0, 2.0**-13, 2.0**13  # about 1e-4 and 1e4
NUMBER_UNITS = np.exp2([[0, 0, 0], [-20, 13, -5], [13, -20, 20]]).astype(np.float32)
IN_REWARD = "value", "td_error", "largest_value", "temperature"
VARIANTS = {
    **{name: {} for name in (*AGENTS, "ppo+continuous") if name != "td3-bc"},
    "dqn+softmax": {"exploration": "softmax", "munchausen": True, "prioritized": True},
    "ppo+overlap": {"overlap": True, "clip_value": True},
}


class Drifting(Probe):
    """Actions push a point about. It pays nothing for its first 30 steps. One number is fixed."""

    def __init__(self, agent, index):
        super().__init__(agent in CONTINUOUS)
        self.table, self.index = agent == "tabular-q", index
        box = spaces.Box(-np.inf, np.inf, (3,))
        self.observation_space = spaces.Discrete(2) if self.table else box
        self.begin(1.0, NUMBER_UNITS[0])

    def begin(self, reward_unit, number_units):
        self.reward_unit, self.number_units = reward_unit, number_units
        self.random, self.actions = np.random.default_rng(self.index), []

    def start(self):
        self.place = self.random.normal()
        return self.shown()

    def shown(self):
        numbers = np.array([self.place, 50 + self.time, 0.1], np.float32)
        return int(self.place > 0) if self.table else numbers * self.number_units

    def move(self, action):
        self.actions.append(np.ravel(action)[0])
        self.place += self.actions[-1] - 0.4 + self.random.normal()
        reward = float(np.float32(1 - abs(self.place))) * (len(self.actions) > 30)
        return self.shown(), reward * self.reward_unit, abs(self.place) > 3, self.time == 9


@pytest.mark.parametrize("agent", VARIANTS)
def test_scaling_by_powers_of_two_changes_no_action_and_scales_the_logs(agent):
    """One compiled program trains from the same start in each set of units."""
    envs = gymnasium.vector.SyncVectorEnv([partial(Drifting, agent, index) for index in range(2)])
    name = agent.partition("+")[0]
    sizes = "learning_starts", "batch_size", "steps_per_update", "rollout_steps", "num_minibatches"
    settings = {option: x for option, x in SMALL[name].items() if option in sizes}
    settings |= VARIANTS[agent] | {"env": envs, "total_steps": 240}
    settings |= {} if name == "tabular-q" else {"hidden_sizes": (8,)}
    config, factory = Config.with_factory(name, settings)
    if "epsilon_steps" in config.agent.as_dict():
        config = Config.for_env(name, settings | {"epsilon_steps": 20}, factory)
    program, results = Program(config, factory), []
    program.start()
    value_of = jax.jit(Actor.of(config.agent, program.loop.task).act)

    for reward_unit, number_units in zip(REWARD_UNITS, NUMBER_UNITS, strict=True):
        carry = jax.tree.map(jnp.copy, program.state), program.envs.reset()
        for env in envs.envs:
            env.begin(reward_unit, number_units)
        (state, _), _ = program.compiled(carry, np.int32(120))
        weights, stacks = jax.tree.map(lambda x: x[0], (state.weights, state.stacks.frames))
        logged = {name: x for name, x in state.metrics.items() if name in IN_REWARD}
        logged["policy"] = value_of(weights, state.carry[0], stacks, np.ones(2, bool), None)[1]
        logged["first"] = state.first_values and state.first_values.ended[..., :2]
        in_units = jax.tree.map(lambda x, unit=reward_unit: np.asarray(x / unit).tolist(), logged)
        results.append(([env.actions for env in envs.envs], in_units))

    actions, logged = results[0]
    assert len(set(actions[0][-60:])) > 1
    assert np.all(logged["policy"] + logged["value"])
    assert results[0] == results[1] == results[2]


def standardized(field, frames, setting="floats"):
    """`frames` are `[step, env, *shape]`."""
    spec = EnvSpec("Env", field, field, DiscreteActions(2))
    normalizer = Normalizer(DQN(normalize_observations=setting), spec)
    statistics = normalizer.init()
    for frame in frames:
        statistics = normalizer.updated(statistics, frame, jnp.ones(len(frame), bool))
    return normalizer(statistics, frames)


def test_an_offset_of_ten_thousand_costs_only_rounding():
    frames = np.random.default_rng(0).normal(size=(20, 8, 2)) * [[[1, 100]]]
    found = standardized(Field((2,), "float32"), np.float32(frames + 10_000))
    assert_allclose(found, (frames - frames.mean((0, 1))) / frames.std((0, 1)), atol=5e-3)


@pytest.mark.parametrize("constant", [0, 0.1, 10_000.1])
def test_a_number_that_never_changes_stays_near_zero_unless_none_changes(constant):
    field, frames = Field((2,), "float32"), np.full((20, 7, 2), constant, np.float32)
    assert_array_equal(standardized(field, frames), 1)
    frames[0, 0, 1] += 1
    assert np.abs(standardized(field, frames)[..., 0]).max() < 0.5


@pytest.mark.parametrize(("shape", "pooled"), [((7, 7, 2), (2, 3)), ((2, 7, 7), (3, 4))])
def test_a_grid_of_floats_is_standardised_by_channel(shape, pooled):
    random, axes = np.random.default_rng(0), (0, 1, *pooled)
    frames = np.float32(random.normal(size=(3, 4, *shape)) + 5 * random.normal(size=shape))
    expected = (frames - frames.mean(axes, keepdims=True)) / frames.std(axes, keepdims=True)
    assert_allclose(standardized(Field(shape, "float32"), frames), expected, atol=1e-4)


def test_bytes_are_left_as_they_are():
    frames = np.arange(6, dtype=np.uint8).reshape(3, 2, 1)
    assert_array_equal(standardized(Field((1,), "uint8", 255), frames), frames)


@pytest.mark.parametrize(("terminated", "largest"), [(False, 5.5), (True, 4)])
def test_the_unit_follows_the_largest_discounted_sum(terminated, largest):
    """-2, then -3 at the end of an episode, then -3.5, with a discount of a half."""
    returns, sums = reward_units.unseen(), jnp.zeros(1)
    assert reward_units.unit(returns) == 0
    for reward, ends in (-2, False), (-3, terminated), (-3.5, False), (1, False):
        returns, sums = reward_units.updated(returns, sums, jnp.float32([reward]), ends, 0.5)
    assert reward_units.unit(returns) == pytest.approx(largest / 10)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (True, -12, 12)),
        ({"normalize_rewards": False}, (False, -200, 200)),
        ({"v_max": 500}, (False, -200, 500)),
        ({"v_min": 0, "v_max": 15, "normalize_rewards": True}, (True, 0, 15)),
        ({"preset": "paper", "normalize_rewards": True}, (True, -12, 12)),
    ],
)
def test_a_range_of_returns_set_by_hand_is_in_the_envs_units(given, expected):
    agent = Config.with_factory("c51", {"env": "CartPole-v1", **given})[0].agent
    assert (agent.normalize_rewards, agent.v_min, agent.v_max) == expected
