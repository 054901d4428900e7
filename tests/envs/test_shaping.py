"""Spaces of every kind, and what the options do to them."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import UsageError
from rljax.config.resolving import Config
from rljax.envs import EnvFactory, EnvOptions
from rljax.loop import weight_shapes
from tests.backends import drive
from tests.harness import train
from tests.probes import Probe, Recording


class Showing(Probe):
    """Shows one fixed sample of a space."""

    def __init__(self, space, continuous=False):
        super().__init__(continuous)
        self.observation_space = space
        space.seed(0)
        self.sample = space.sample()

    def start(self):
        return self.sample

    def move(self, action):
        return self.sample, 1.0, self.time == 3, False


def picture(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize("channels_first", [False, True])
def test_crop_subsample_and_grey(channels_first):
    env = Showing(picture(3, 210, 160) if channels_first else picture(210, 160, 3))
    settings = {"crop_rows": "29:210:3", "crop_columns": slice(0, 160, 2), "grey": True}
    seen = drive({"env": lambda: env} | settings, 1)[0].observation[0, 0]
    seen, raw = (np.moveaxis(x, 0, -1) if channels_first else x for x in (seen, env.sample))
    assert seen.shape == (61, 80, 1)
    assert_allclose(seen[..., 0], raw[29:210:3, 0:160:2] @ [0.299, 0.587, 0.114], atol=0.501)


@pytest.mark.parametrize("mode", ["additive", "multiplicative"])
def test_noise_has_its_size_is_fresh_and_spares_categories(mode):
    env = partial(
        Showing,
        spaces.Dict(x=spaces.Box(4, 5, (2,)), n=spaces.Discrete(9), b=spaces.MultiBinary(8)),
    )
    settings = {"env": env, "observation_noise": 0.5, "observation_noise_mode": mode}
    seen, true = drive(settings, 400, size=4)[0].observation, env().sample
    noise = (seen["x"] - true["x"]) / (1 if mode == "additive" else true["x"])
    assert_allclose((noise.mean(), noise.std()), (0, 0.5), atol=0.03)
    assert len(np.unique(noise)) > 0.99 * noise.size
    assert (seen["n"] == true["n"]).all()
    assert (seen["b"] == true["b"]).all()


def test_a_subset_of_actions_by_number_or_name():
    env = Recording(spaces.Discrete(5, start=-2))
    env.get_action_meanings = lambda: list("ABCDE")
    for action in 0, 1:
        drive({"env": lambda: env, "actions": ["2", "b"]}, 2, action=action)
        assert set(env.actions) <= {2, -1}
        assert env.actions[-1] == (2, -1)[action]


def everything(height, width):
    """Each kind of observation. A picture with sides under 7 needs no convolution."""
    return spaces.Dict(
        picture=picture(3, height, width),
        grid=spaces.Box(0, 1, (8, 8, 2), bool),
        nested=spaces.Tuple(
            [spaces.Discrete(3, start=5), spaces.Text(4), spaces.MultiBinary([2, 2])]
        ),
        choices=spaces.MultiDiscrete([[2, 3]], start=[[0, -1]]),
        scalar=spaces.Box(0, 9, (), np.float64),
        counts=spaces.Box(0, 999, (2,), np.int64),
        empty=spaces.Box(0, 1, (0,)),
    )


@pytest.mark.parametrize(
    ("agent", "sides", "settings"),
    [
        ("rainbow", (40, 37), {"steps_per_update": 8, "batch_size": 4}),
        ("sac", (6, 5), {"steps_per_update": 8, "batch_size": 4, "normalize_observations": True}),
        ("ppo", (6, 5), {"curiosity": True}),
    ],
    ids=["rainbow", "sac", "ppo"],
)
def test_every_kind_of_observation_trains_and_loads(agent, sides, settings, tmp_path):
    env = partial(Showing, everything(*sides), agent == "sac")
    run = train(agent, env, total_steps=40, frame_stack=2, out=tmp_path, **settings)
    assert run.summary["updates"] > 0
    batch = jax.tree.map(lambda x: np.array([x]), env().sample)
    assert_array_equal(rljax.load(tmp_path).policy().value(batch), run.policy().value(batch))


@pytest.mark.parametrize(
    ("space", "kernel"),
    [
        (picture(84, 84), (5, 5, 1, 32)),
        (picture(4, 40, 50), (5, 5, 4, 32)),
        (spaces.Box(0, 1, (40, 50, 3)), (5, 5, 3, 32)),
        (picture(32, 32, 3), (4, 4, 3, 16)),
        (spaces.Box(0, 1, (10, 10, 10), bool), (3, 3, 10, 16)),
        (picture(8, 8, 20), (3, 3, 20, 16)),
        (spaces.Box(0, 1, (5, 5)), (25, 32)),
        (spaces.MultiDiscrete([2, 3, 4]), (9, 32)),
        (spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]), (5, 32)),
    ],
    ids=str,
)
def test_the_first_layer_fits_the_observation(space, kernel):
    settings = {"env": partial(Showing, space), "hidden_sizes": [32]}
    config, factory = Config.with_factory("dqn", settings)
    params = weight_shapes(config.agent, config.task(factory.spec))["params"]
    assert kernel in [leaf.shape[1:] for leaf in jax.tree.leaves(params)]


class Cue(Probe):
    """Pays for the action that the top left of its picture names."""

    observation_space = spaces.Dict(screen=picture(6, 6, 3), clock=spaces.Box(0, 1, (1,)))

    def start(self):
        self.cue = int(self.np_random.integers(2))
        return self.shown(self.cue)

    @staticmethod
    def shown(cue):
        screen = np.zeros((6, 6, 3), np.uint8)
        screen[2, 0] = 200 * cue
        return {"screen": screen, "clock": np.zeros(1)}

    def move(self, action):
        return self.shown(0), float(action == self.cue), True, False


def corner(observation):
    return {"corner": observation["screen"][0, 0] / 200}


class Named(nn.Module):
    @nn.compact
    def __call__(self, observation):
        return nn.Dense(8)(observation["corner"])


def test_evaluation_and_the_saved_policy_shape_as_training_did(tmp_path):
    settings = {"crop_rows": "2:", "grey": True, "observation_function": corner, "network": Named()}
    settings |= {
        "learning_rate": 0.01,
        "total_steps": 1_000,
        "log_every": 1_000,
        "eval_episodes": 20,
    }
    assert train("dqn", Cue, out=tmp_path, **settings).summary["eval_returns"] == [1]
    batch = jax.tree.map(lambda *x: np.stack(x), Cue.shown(1), Cue.shown(0))
    loaded = rljax.load(tmp_path)
    assert (loaded.policy()(batch).tolist(), loaded.evaluate(10).mean) == ([1, 0], 1)


class Dials(Probe):
    """Pays for each dial set to its highest legal number. The second may not be at its top."""

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([2, 4], start=[5, -1])

    def reset(self, **arguments):
        return super().reset(**arguments)[0], {"action_mask": (np.ones(2), np.array([1, 1, 1, 0]))}

    def move(self, action):
        assert self.action_space.contains(action)
        assert action[1] < 2
        return self.start(), float(action.sum()), True, False


def test_ppo_learns_several_choices_within_their_mask():
    run = train("ppo", Dials, learning_rate=0.01, total_steps=2_000, curiosity=True, log_every=40)
    assert_allclose(run.metrics[0]["entropy"], np.log(2 * 3), atol=0.3)
    assert run.policy()([[1, 0]], [[1, 1, 1, 1, 1, 0]]).tolist() == [[6, 1]]
    with pytest.raises(UsageError, match=r"has MultiDiscrete\(\[2, 4\]\). Try ppo"):
        train("dqn", Dials)


def test_a_table_has_a_row_for_each_combination():
    settings = {"backend": "gymnasium", "total_steps": 8_000, "log_every": 8_000, "gamma": 1}
    run = train("tabular-q", "Blackjack-v1", **settings)
    assert run.params["q"].shape == (1, 32 * 11 * 2, 2)
    sums, dealer = np.array([20, 13]), np.array([10, 10])
    assert np.diff(run.policy().value((sums, dealer, [0, 0]))) < -0.3


@pytest.mark.parametrize(
    ("space", "settings", "message"),
    [
        (spaces.Box(0, 1, (4,)), {"grey": True}, "grey needs a picture"),
        (picture(9, 9, 4), {"grey": True}, "three colours"),
        (picture(9, 9), {"crop_rows": "0:10"}, "some of the picture's 9"),
        (picture(9, 9), {"crop_rows": "::0"}, "START:STOP:STEP"),
        (spaces.Discrete(3), {"observation_noise": 1}, "needs a Box"),
        (picture(9, 9), {"observation_noise_mode": "multiplicative"}, "no effect"),
        (picture(9, 9), {"observation_function": lambda x: [x]}, "not list"),
        (picture(9, 9), {"actions": [0, 2]}, r"no action 2 in Discrete\(2\)"),
        (picture(9, 9), {"actions": [0, 0]}, "twice"),
    ],
)
def test_shaping_that_does_not_fit_is_refused(space, settings, message):
    with pytest.raises(UsageError, match=message):
        EnvFactory(EnvOptions(env=partial(Showing, space), **settings))
