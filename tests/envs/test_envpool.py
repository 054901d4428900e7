"""envpool cannot host the probe envs, so the loop is compared with the same pool in Python."""

import re
import sys
from types import SimpleNamespace

import envpool
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rljax import UsageError
from rljax.config.resolving import Config
from rljax.envs import EnvFactory, EnvOptions
from rljax.loop.env_seeds import TRAINING, env_seeds
from tests.backends import Glance, drive
from tests.harness import assert_trees_equal, envpool_backends, run_loop

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def replay_on_host(trainer, **options):
    """The loop's stored rows, `[time, env]`, and what a twin pool shows for the same actions."""
    run = trainer.run
    rows = jax.tree.map(
        lambda x: np.swapaxes(x, 0, 1).reshape(trainer.rows, -1, *x.shape[3:]),
        jax.device_get(trainer.state.ring.rows),
    )
    seeds = env_seeds(run.seeds, run.num_envs, TRAINING)
    pool = envpool.make(run.env, "gymnasium", num_envs=len(seeds), seed=seeds, **options)
    pool.async_reset()
    steps = [pool.recv()]
    for action in rows.action[:-1]:
        if len(steps) > 1 and "lives" in steps[-1][-1]:  # FIRE follows a lost life
            before, now = (step[-1]["lives"] for step in steps[-2:])
            action = np.where(now < before, 1, action)
        # Pendulum's bounds are -2 and 2.
        steps.append(pool.step(2 * action if run.env == "Pendulum-v1" else action))
    return rows, jax.tree.map(lambda *parts: np.stack(parts), *steps)


@pytest.mark.parametrize(
    ("backend", "agent", "env", "num_envs"),
    [
        ("envpool", "dqn", "CartPole-v1", 32),
        ("envpool-callback", "dqn", "CartPole-v1", 32),
        ("envpool", "ddpg", "Pendulum-v1", 1),
        ("envpool", "ddpg", "HalfCheetah-v4", 2),  # whose numbers have 64 bits
    ],
)
def test_the_loop_sees_what_host_stepping_sees(backend, agent, env, num_envs):
    trainer, _ = run_loop(
        agent, env, backend=backend, num_envs=num_envs, num_seeds=2, total_steps=100 * num_envs,
        max_episode_steps=30, steps_per_update=8, buffer_size=10_000,
    )  # fmt: skip
    rows, (observation, reward, terminated, _, info) = replay_on_host(trainer, max_episode_steps=30)
    assert_array_equal(rows.frame, observation.astype(np.float32))
    assert_array_equal(rows.reward, reward)
    assert_array_equal(rows.terminated, terminated)
    assert_array_equal(rows.age, info["elapsed_step"])
    assert (rows.age[1:] == 0).any()


@pytest.mark.parametrize("env", ["Humanoid-v5", "WalkerWalk-v1"])
def test_mujoco_steps_inside_the_program_as_it_does_on_the_host(env):
    def rows_and_program(backend):
        settings = {"max_episode_steps": 9, "total_steps": 80, "steps_per_update": 8}
        trainer, _ = run_loop("td3", env, backend=backend, **settings)
        assert trainer.rounds
        assert not any(x.dtype == np.float64 for x in jax.tree.leaves(trainer.state))
        return jax.device_get(trainer.state.ring.rows), trainer.compiled.as_text()

    (inside, program), (on_host, _) = map(rows_and_program, ["envpool", "envpool-callback"])
    assert_trees_equal(inside, on_host)
    assert "python" not in " ".join(re.findall(r'custom_call_target="(.*?)"', program))
    assert not jax.config.jax_enable_x64


@envpool_backends
def test_atari_stacks_in_replay_equal_envpools_own(backend):
    trainer, _ = run_loop(
        "dqn", "Pong-v5", backend=backend, num_envs=2, total_steps=120, max_episode_steps=25,
        frame_stack=3, buffer_size=1_000, steps_per_update=40, batch_size=2, network=Glance(),
    )  # fmt: skip
    rows, (stacks, *_) = replay_on_host(trainer, max_episode_steps=25, stack_num=3, frame_skip=4)
    assert rows.frame.dtype == np.uint8
    ring = jax.tree.map(lambda x: x[0] if x.ndim else x, trainer.state.ring)
    time, env = np.divmod(np.arange(120), 2)
    assert_array_equal(ring.observation(time, env), stacks[time, env])


@pytest.mark.parametrize(
    ("backend", "env", "limit"),
    [("envpool-callback", "Breakout-v5", 200), ("envpool", "SpaceInvaders-v5", 400)],
)
def test_logged_returns_are_the_raw_score_of_whole_games(backend, env, limit):
    trainer, ended = run_loop(
        "dqn", env, backend=backend, num_envs=2, total_steps=5 * limit, max_episode_steps=limit,
        buffer_size=10_000, learning_starts=10_000, network=Glance(),
    )  # fmt: skip
    rows, (_, clipped, _, truncated, info) = replay_on_host(
        trainer, max_episode_steps=limit, reward_clip=True
    )
    assert rows.terminated.sum() > info["terminated"].sum(), "lives should have been lost"
    assert clipped.sum() > 0
    for index in range(2):
        ends = np.flatnonzero(truncated[:, index] | (info["terminated"][:, index] > 0))
        scores = [game.sum() for game in np.split(info["reward"][:, index], ends + 1)[:-1]]
        assert len(ends) >= 2
        assert_array_equal(np.flatnonzero(ended.lengths[:, 0, index]), ends)
        assert_allclose(ended.returns[ends, 0, index], scores)
        # The step between two lives is not the agent's.
        lost = [game[:-1].sum() for game in np.split(rows.terminated[:, index], ends + 1)[:-1]]
        assert_array_equal(ended.lengths[ends, 0, index], info["elapsed_step"][ends, index] - lost)


@pytest.mark.parametrize(
    "env",
    [
        "LunarLander-v3",
        "MiniGrid-Empty-5x5-v0",
        "Taxi-v3",
        "CheetahRun-v1",
        "CliffWalking-v1",
        "Highway-v0",
        "Game2048-v1",
    ],
)
def test_the_time_limit_holds_whether_or_not_envpool_obeys_it(env):
    timestep, *_ = drive({"env": env, "max_episode_steps": 2}, 7, size=2)
    assert timestep.first.T.tolist() == [[True, False, False] * 2 + [True]] * 2
    assert timestep.truncated.T.tolist() == [[False, False, True] * 2 + [False]] * 2


def test_envs_that_we_truncate_are_reset_while_the_others_step():
    settings = {"env": "CliffWalkingSlippery-v1", "action_repeat": 2}
    timestep, *_ = drive(settings, 8, size=16, step_cap=3)
    assert timestep.truncated.all(1).tolist() == [False, False, False, True] * 2
    assert (timestep.observation[4] == 36).all(), "the start"
    timestep, *_ = drive({"env": "Highway-v0", "max_episode_steps": 9}, 40, size=8, action=3)
    assert (timestep.terminated.any(), timestep.truncated.any()) == (True, True)
    starts = [np.flatnonzero(column) for column in timestep.first.T]
    assert max(np.diff(own).max() for own in starts) == 9 + 1
    assert_array_equal(timestep.first[1:], (timestep.terminated | timestep.truncated)[:-1])


def test_envpool_resets_on_the_step_after_an_episode_ends():
    pool = envpool.make("CartPole-v1", "gymnasium", max_episode_steps=2)
    pool.reset()
    _, (_, _, _, truncated, _), (_, reward, *_, info) = (pool.step(np.array([0])) for _ in range(3))
    assert (truncated, reward, info["elapsed_step"]) == (True, 0, 0)


def test_callbacks_are_chosen_where_the_xla_calls_cannot_run(monkeypatch):
    def backend(env):
        return EnvFactory(EnvOptions(env=env)).backend.name

    assert backend("CartPole-v1") == ("envpool" if sys.platform == "linux" else "envpool-callback")
    assert backend("HalfCheetah-v4") == backend("WalkerWalk-v1") == backend("CartPole-v1")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        assert backend("CartPole-v1") == "envpool-callback"
    tpu = SimpleNamespace(platform="tpu", client=SimpleNamespace(platform_version="libtpu"))
    monkeypatch.setattr(jax, "devices", lambda: [tpu])
    assert backend("CartPole-v1") == "envpool-callback"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noop_max": 0}, "Bad noop_max 0"),
        ({"img_height": 0}, "Bad img_height 0"),
        ({"img_width": 10**6}, "Bad img_width"),
        ({"frame_skip": 0}, "Set the run's action_repeat"),
        ({"num_threads": -1}, "Bad num_threads -1"),
        ({"max_episode_steps": 0}, "Bad max_episode_steps 0"),
        ({"repeat_action_probability": 1.5}, "Bad repeat_action_probability"),
        ({"mode": 77}, "Invalid game mode"),
        ({"stack_num": 0}, "frame_stack"),
        ({"batch_size": 1}, "no option 'batch_size'"),
        ({"task": "nothing"}, "does not run with this task in env_options: ROM file.*not found"),
        ({"noopmax": 2}, "Did you mean noop_max?"),
    ],
)
def test_options_that_would_crash_envpool_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        EnvFactory(EnvOptions(env="Pong-v5", env_options=options))


def test_an_option_of_any_type_reaches_the_env():
    options = {"size": 8, "agent_start_pos": [2, 3], "agent_start_dir": 1}
    factory = EnvFactory(EnvOptions(env="MiniGrid-Empty-5x5-v0", env_options=options))
    observation, info = factory.open([0]).simulators._pool.reset()
    assert (info["agent_pos"].tolist(), observation["direction"].tolist()) == ([[2, 3]], [1])


def test_a_value_that_crashes_envpool_ends_only_a_child_process():
    with pytest.raises(UsageError, match="does not run with this size in env_options"):
        EnvFactory(EnvOptions(env="MiniGrid-Empty-5x5-v0", env_options={"size": 0}))


def test_vizdoom_has_one_discrete_action_and_stores_single_frames():
    spec = Config.with_factory("dqn", {"env": "D1Basic-v1"})[1].spec
    assert (spec.actions.count, spec.frame.shape, spec.stack) == (6, (1, 84, 84), 4)


def test_action_limit_bounds_only_the_actions_that_envpool_leaves_unbounded():
    options = {"action_limit": 3}
    with pytest.raises(UsageError, match="action_limit has no effect"):
        EnvFactory(EnvOptions(env="Hopper-v4", env_options=options))
    factory = EnvFactory(EnvOptions(env="Mjlab-Cartpole-Balance-v0", env_options=options))
    assert (factory.spec.actions.low, factory.spec.actions.high) == ((-3,), (3,))


def test_a_missing_system_library_is_named_with_its_remedy(monkeypatch, tmp_path):
    fault = "libEGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "envpool.py").write_text(f"raise ImportError({fault!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "envpool")
    with pytest.raises(UsageError, match=r"libEGL\.so\.1.*apt-get install libegl1 libopengl0"):
        EnvFactory(EnvOptions(env="CartPole-v1"))
