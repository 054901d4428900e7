"""Nothing about a user's env is guessed: whose id it has, its mask, its wrappers, its draws."""

import random
from functools import partial
from importlib import import_module

import envpool
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper
from numpy.testing import assert_array_equal

import rljax
from rljax import UsageError
from rljax.config.resolving import Config
from rljax.envs import EnvFactory, EnvOptions
from rljax.envs.envpool import atari
from rljax.envs.gymnasium import registry
from tests.backends import drive
from tests.envs.worker_envs import Dice, OneDoor, Plain, Still, WithMethod, wrapped
from tests.harness import envpool_backends, train
from tests.probes import Endless


@pytest.fixture
def register():
    atari.register_ids()
    before = dict(gymnasium.registry)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gymnasium.logger, "warn", lambda *_: None)
        yield gymnasium.register
    gymnasium.registry.clear()
    gymnasium.registry.update(before)


@pytest.mark.parametrize("name", ["Maze-v0", "CartPole-v1", "Pong-v5"])
def test_a_users_id_is_the_users_env(name, register):
    register(name, Endless, max_episode_steps=3)
    config, factory = Config.with_factory("dqn", {"env": name})
    assert (factory.backend.time_limit.steps, factory.spec.observations(1).shape) == (3, (1, 1, 2))
    assert config.as_dict()["env"] == f"tests.probes:{name}", "other processes would take envpool's"


def test_a_run_does_not_go_on_with_another_env_of_its_id(register, tmp_path):
    stock = gymnasium.spec("FrozenLake-v1")
    train("tabular-q", stock.id, total_steps=8, out=tmp_path / "stock")
    register(stock.id, stock.entry_point, kwargs={"is_slippery": False})
    train("tabular-q", stock.id, total_steps=8, out=tmp_path / "mine")
    with pytest.raises(UsageError, match="code of the env has changed"):
        rljax.resume(tmp_path / "stock")
    gymnasium.registry[stock.id] = stock
    with pytest.raises(UsageError, match="code of the env has changed"):
        rljax.resume(tmp_path / "mine")


def test_a_librarys_env_with_other_arguments_is_the_users_too(register):
    stock = gymnasium.spec("FrozenLake-v1")
    register(stock.id, stock.entry_point, kwargs={"map_name": "8x8"})
    assert EnvFactory(EnvOptions(env=stock.id)).spec.raw.counts == (64,)
    register("Mine-v0", "ale_py.env:AtariEnv", kwargs={"game": "pong", "frameskip": 1, "mode": 1})
    assert EnvFactory(EnvOptions(env="Mine-v0")).backend.name.startswith("gymnasium")


@pytest.mark.parametrize("name", ["CartPole-v1", "HalfCheetah-v3", "ALE/Pong-v5", "Maze-v0"])
def test_envpool_stands_in_for_what_it_reimplements(name):
    assert EnvFactory(EnvOptions(env=name)).backend.name.startswith("envpool")


def test_workers_know_the_users_ids(register, tmp_path):
    register("Maze-v0", Still, max_episode_steps=3)
    timestep, *_ = drive({"env": lambda: gymnasium.make("Maze-v0"), "num_workers": 1}, 4)
    assert timestep.truncated[:, 0].tolist() == [False, False, False, True]
    settings = {"agent": "tabular-q", "env": "Maze-v0", "total_steps": 8, "num_envs": 2}
    study = rljax.sweep(settings, out=tmp_path, workers=1)
    assert [row["return"] for row in study.results()] == [3]


class InObservation(gymnasium.ObservationWrapper):
    def __init__(self, key="action_mask"):
        super().__init__(OneDoor())
        self.key, parts = key, {"seen": self.env.observation_space, key: spaces.MultiBinary(3)}
        self.observation_space = spaces.Dict(parts)

    def observation(self, observation):
        return {"seen": observation, self.key: np.eye(3, dtype=np.int8)[self.env.door]}


def flattened():
    return wrappers.FlattenObservation(InObservation())


@pytest.mark.parametrize(
    "settings",
    [
        {"env": wrapped},
        {"env": wrapped, "num_workers": 1},
        {"env": partial(InObservation, "legal_action_mask")},
        {"env": flattened},
        {"env": partial(SyncVectorEnv, [flattened] * 4)},
        {"env": lambda: VectorWrapper(SyncVectorEnv([wrapped] * 4, autoreset_mode="SameStep"))},
    ],
    ids=["method", "worker", "other key", "flattened", "sync", "vector"],
)
def test_a_mask_is_found_wherever_it_is(settings):
    for step_cap in [None] if "num_workers" in settings else [None, 9]:  # and in evaluation
        timestep, *_ = drive(settings, 40, size=4, step_cap=step_cap)
        stepped = ~timestep.first[1:]
        legal = timestep.observation.legal[:-1][stepped]
        assert (legal.sum(1) == 1).all()
        assert_array_equal(legal[:, 0], timestep.reward[1:][stepped] == 0)
        assert legal.any(0).all()


def test_a_mask_under_another_key_is_obeyed():
    run = train("pqn", partial(InObservation, "legal_action_mask"), eval_episodes=8, log_every=200)
    assert (run.metrics[-1]["episode_return"], run.summary["eval_returns"]) == (0, [0])


@envpool_backends
def test_pgxs_mask_is_found(backend):
    timestep, _, envs = drive({"env": "Play2048-v1", "backend": backend}, 1, size=32)
    _, info = envpool.make("Play2048-v1", "gymnasium", num_envs=32, seed=[*range(1, 33)]).reset()
    assert envs.spec.mask_key == "legal_action_mask"
    assert_array_equal(timestep.observation.legal[0], info["legal_action_mask"].reshape(32, 4))
    assert not timestep.observation.legal.all()


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return 2 - action


class Centred(gymnasium.ObservationWrapper):
    """A running mean that nothing but its behaviour gives away."""

    centre = 0.0

    def observation(self, observation):
        self.centre += 0.1 * (observation - self.centre)
        return observation - self.centre


def cartpole(wrapper):
    return lambda: wrappers.TimeLimit(wrapper(gymnasium.make("CartPole-v1")), 9)


def pendulum(*outer):
    def make():
        env = gymnasium.make("Pendulum-v1")
        for wrapper in outer:
            env = wrapper(env)
        return env

    return make


class Squashed(gymnasium.ActionWrapper):
    action_space = spaces.Box(-np.inf, np.inf, (1,))

    def action(self, action):
        return 2 * np.tanh(action)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (lambda: Reversed(WithMethod()), r"action_masks\(\) inside Reversed"),
        (cartpole(wrappers.NormalizeObservation), "NormalizeObservation.*normalize_observations"),
        (cartpole(wrappers.NormalizeReward), "NormalizeReward.*normalize_rewards"),
        (cartpole(Centred), "Centred, which changes from one episode to the next"),
        (lambda: SyncVectorEnv([cartpole(wrappers.NormalizeReward)] * 2), "NormalizeReward"),
        (
            lambda: wrappers.vector.NormalizeObservation(gymnasium.make_vec("CartPole-v1", 2)),
            "NormalizeObservation",
        ),
        (pendulum(Squashed), "unbounded actions in its wrapper Squashed"),
    ],
)
def test_a_wrapper_that_would_give_a_wrong_number_is_refused(env, message):
    with pytest.raises(UsageError, match=message):
        EnvFactory(EnvOptions(env=env))


def test_noise_and_frozen_statistics_are_no_state_and_state_can_be_allowed():
    def frozen(env):
        env = wrappers.NormalizeObservation(env)
        env.update_running_mean = False
        return env

    def noisy(env):
        noise = np.random.default_rng()
        return wrappers.TransformReward(env, lambda reward: reward + noise.normal())

    for wrapper in frozen, noisy, partial(wrappers.FrameStackObservation, stack_size=2):
        assert EnvFactory(EnvOptions(env=cartpole(wrapper))).spec.actions.count == 2
    assert (
        EnvFactory(EnvOptions(env=cartpole(Centred), stateful_wrappers=True)).spec.actions.count
        == 2
    )


@pytest.mark.parametrize(
    ("env", "bound"),
    [
        (pendulum(wrappers.ClipAction, wrappers.RecordEpisodeStatistics), 2),
        (
            pendulum(
                partial(wrappers.RescaleAction, min_action=-5.0, max_action=5.0),
                wrappers.ClipAction,
            ),
            5,
        ),
        (lambda: SyncVectorEnv([pendulum(wrappers.ClipAction)] * 2), 2),
        (lambda: wrappers.vector.ClipAction(gymnasium.make_vec("Pendulum-v1", 2)), 2),
    ],
)
@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_clip_action_hides_no_bounds(env, bound):
    actions = EnvFactory(EnvOptions(env=env)).spec.actions
    assert (actions.low, actions.high) == ((-bound,), (bound,))


def test_inspect_shows_what_was_found():
    facts = rljax.inspect(wrapped).facts
    assert facts["made by"] == f"{WithMethod.__module__}.WithMethod"
    assert facts["wrappers"] == "RecordEpisodeStatistics, TimeLimit"
    assert facts["time limit"] == "3 steps, from its TimeLimit"
    assert facts["action mask"] == "its method action_masks()"


def dice(**settings):
    return drive({"env": Dice, "backend": "gymnasium"} | settings, 6, size=3)[0].observation


def test_global_generators_repeat_by_the_seed_and_stay_the_users():
    np.random.seed(1)
    random.seed(1)
    first = dice()
    assert np.random.random() == np.random.RandomState(1).random()
    assert random.random() == random.Random(1).random()
    assert len(np.unique(first)) == first.size, "each env has its own stream"
    assert_array_equal(dice(), first)
    assert_array_equal(dice(backend="auto", num_workers=2), first)


def test_a_callbacks_draws_do_not_shift_the_envs():
    class Lottery(Still):
        def move(self, action):
            return 0, random.random() + np.random.random(), False, False

    def values(*callbacks):
        return train("tabular-q", Lottery, total_steps=40, callbacks=callbacks).metrics[-1]["value"]

    assert values() == values(lambda _: (random.random(), np.random.random()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: VectorWrapper(SyncVectorEnv([Dice] * 3)),
        lambda: AsyncVectorEnv([Plain] * 3, context="spawn"),
    ],
    ids=["here", "its own workers"],
)
def test_they_repeat_in_a_vector_env_too(make):
    first = dice(env=make)
    assert len(np.unique(first)) == first.size
    assert_array_equal(dice(env=make), first)


def lake(is_slippery=True, size=4, mode="fast"):
    return Endless()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"is_slippery": "nope"}, "true or false"),
        ({"size": "1,000"}, "a number"),
        ({"mode": False}, "in quotes"),
    ],
)
def test_an_option_of_the_wrong_kind_never_reaches_the_env(options, message):
    with pytest.raises(UsageError, match=message):
        EnvFactory(EnvOptions(env=lake, env_options=options))


def test_a_package_may_replace_one_of_gymnasiums_ids_as_it_registers(tmp_path, monkeypatch):
    """Gymnasium-Robotics does, with the old MuJoCo tasks."""
    (tmp_path / "replacing.py").write_text(
        "import gymnasium\n"
        "gymnasium.registry.pop('Reacher-v2')\n"
        "gymnasium.register('Reacher-v2', 'replacing:Reacher')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(gymnasium.registry, "Reacher-v2", gymnasium.registry["Reacher-v2"])
    monkeypatch.setattr(registry, "_REIMPLEMENTED", ("gymnasium", "replacing"))
    import_module("replacing")
    assert not registry.is_users_id("Reacher-v2")
