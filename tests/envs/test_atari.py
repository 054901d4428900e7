"""Atari on envpool, beside the ALE with Gymnasium's own preprocessing."""

from functools import cache

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing
from numpy.testing import assert_array_equal

from rljax.config.resolving import Config
from rljax.envs import EnvFactory
from rljax.envs.envpool.atari import Lives
from tests.backends import Glance, drive
from tests.harness import envpool_backends, train

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")
gymnasium.register_envs(ale_py)

ONE_NOOP = {"env_options": {"noop_max": 1, "use_fire_reset": False}}


def ale(game):
    env = gymnasium.make(f"{game}NoFrameskip-v4")
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("backend", "game", "repeat"),
    [("envpool", "Pong", 4), ("envpool-callback", "SpaceInvaders", 3), ("envpool", "Breakout", 1)],
)
def test_frames_match_the_ale(backend, game, repeat):
    settings = {"env": f"{game}NoFrameskip-v4", "action_repeat": repeat, "grey": True}
    timestep, *_ = drive(settings | ONE_NOOP | {"backend": backend}, 70, action=1)
    env = AtariPreprocessing(ale(game), noop_max=1, frame_skip=repeat)
    expected = [env.reset(seed=0)[0], *(env.step(1)[0] for _ in range(69))]
    assert len({frame.tobytes() for frame in expected}) > 20
    assert_array_equal(timestep.observation[:, 0], expected)


@pytest.mark.parametrize("grey", [True, False])
def test_a_crop_counts_the_pixels_of_the_whole_screen(grey):
    settings = {"env": "Pong-v5", "crop_rows": "29:210:3", "crop_columns": "0:160:2", "grey": grey}
    seen = drive(settings | ONE_NOOP, 60)[0].observation[-1, 0]
    env = ale("Pong")
    colours = [env.step(0)[0] for _ in range(60)][-1]
    screen = env.unwrapped.ale.getScreenGrayscale()[..., None] if grey else colours
    assert seen.shape == (61, 80, 1 if grey else 3)
    assert_array_equal(seen, screen[29:210:3, 0:160:2])


@pytest.mark.parametrize(
    ("given", "protocol", "sticky", "lives_end_episodes"),
    [
        ({"env": "Breakout-v5"}, "classic", 0, True),
        ({"env": "BreakoutNoFrameskip-v4"}, "classic", 0, True),
        ({"env": "ALE/Breakout-v5"}, "sticky", 0.25, False),
        ({"env": "ale_py:BreakoutNoFrameskip-v0"}, "sticky", 0.25, False),
        ({"env": "ALE/Breakout-v5", "atari_protocol": "atari-100k"}, "atari-100k", 0, True),
    ],
)
def test_an_id_brings_its_own_protocol(given, protocol, sticky, lives_end_episodes):
    config = Config.resolve("dqn", given)
    factory = EnvFactory(config.run)
    assert factory.notes() == [f"{protocol} Atari protocol, action_repeat 4"]
    assert (config.run.total_steps == 100_000) == (protocol == "atari-100k")
    games = factory.open([0]).simulators
    assert isinstance(games, Lives) == lives_end_episodes
    pool = (games._games if lives_end_episodes else games)._pool.config
    found = pool["repeat_action_probability"], pool["use_fire_reset"], pool["frame_skip"]
    assert found == (sticky, protocol == "classic", 4)


def test_an_id_with_a_random_frame_skip_stays_on_gymnasium():
    assert EnvFactory(Config.resolve("dqn", {"env": "Pong-v4"}).run).backend.name.startswith("gym")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"atari_protocol": "sticky", "actions": ["NOOP", "LEFT"]},
        {"env_options": {"repeat_action_probability": 0.25}, "backend": "envpool-callback"},
    ],
    ids=str,
)
def test_evaluation_plays_whole_games_without_idling(settings):
    settings = {"env": "Breakout-v5", "action_repeat": 4} | settings
    timestep, score, _ = drive(settings, 400, step_cap=2_000)  # NOOP, which never serves the ball
    ends = np.flatnonzero(score.over)
    # An unplayed ball is lost in about 25 steps, and a game has five.
    assert len(ends) >= 2
    assert (np.diff(ends, prepend=0) > 100).all()
    assert_array_equal(np.flatnonzero(timestep.terminated), ends)


@envpool_backends
def test_a_whole_game_is_logged_with_its_info_and_evaluated(backend):
    settings = {"log_info": ["lives"], "total_steps": 800, "learning_starts": 800, "num_envs": 1}
    settings |= {"buffer_size": 100, "network": Glance(), "log_every": 800, "eval_max_steps": 2_000}
    run = train("dqn", "Breakout-v5", backend=backend, eval_episodes=1, **settings)
    assert run.episodes
    assert all((x["reset_info"], x["info"]) == ({"lives": 5}, {"lives": 0}) for x in run.episodes)
    assert 100 < run.summary["evaluation"][0]["eval_length"] < 2_000


@cache
def ale_game(game, action, between=None):
    """The rewards of each life, with one step of `between` after a lost one."""
    env, lives, over = ale(game), [0], False
    env.step(0)  # the one no-op
    emulator = env.unwrapped.ale
    count, next_action = emulator.lives(), action
    while not over:
        for _ in range(4):
            _, reward, over, *_ = env.step(next_action)
            lives[-1] += reward
            if over:
                break
        lost, count = 0 < emulator.lives() < count, emulator.lives()
        lives += [0] * lost
        next_action = between if lost and between is not None else action
    return lives


@pytest.mark.parametrize("protocol", ["classic", "atari-100k"])
def test_evaluation_scores_the_ales_plain_game(protocol):
    settings = {"env": "Assault-v5", "atari_protocol": protocol, "action_repeat": 4} | ONE_NOOP
    timestep, score, _ = drive(settings, 900, action=2, step_cap=27_000)
    end = np.flatnonzero(score.over)[0]
    assert score.reward[: end + 1].sum() == sum(ale_game("Assault", 2)) > 0
    assert not timestep.first[1 : end + 1].any()


@envpool_backends
def test_in_training_a_life_is_an_episode_and_the_score_misses_nothing(backend):
    settings = {"env": "Assault-v5", "backend": backend, "action_repeat": 4} | ONE_NOOP
    timestep, score, _ = drive(settings, 900, action=2)
    end, lives = np.flatnonzero(score.over)[0], ale_game("Assault", 2, between=0)
    endings = np.flatnonzero(timestep.terminated[: end + 1])
    assert [x.sum() for x in np.split(score.reward[: end + 1], endings[:-1] + 1)] == lives
    assert timestep.first[endings + 1].all()
    assert not timestep.reward[timestep.first].any()


def test_in_training_fire_serves_each_of_breakouts_balls():
    timestep, score, _ = drive({"env": "Breakout-v5", "action_repeat": 4}, 200)
    assert timestep.terminated[: np.flatnonzero(score.over)[0] + 1].sum() == 5
