"""Every back end gives the same episodes, shaped in the same way."""

import multiprocessing
import time
from functools import partial

import envpool
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import UsageError
from rljax.envs import EnvFactory, EnvOptions, callbacks
from tests.backends import SINGLE, VECTOR, Gymnax, Params, drive, hosted
from tests.envs.worker_envs import FourStarts, Host, Six, Temptation, Uneven
from tests.harness import SMALL, assert_trees_equal, envpool_backends, make_trainer, train


@pytest.mark.parametrize("backend", SINGLE)
def test_action_repeat_stops_at_the_end_and_leaves_the_stack_alone(backend):
    settings = hosted(backend, Six(), 1) | {"action_repeat": 4, "frame_stack": 2}
    timestep, _, envs = drive(settings, 6)
    assert timestep.reward[:, 0].tolist() == [0, 4, 2] * 2
    assert timestep.observation[:, 0, 0].tolist() == [0, 4, 6] * 2
    assert timestep.terminated[:, 0].tolist() == [False, False, True] * 2
    assert envs.spec.observations(1).shape == (1, 2, 1)


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@envpool_backends
def test_action_repeat_on_envpool_steps_only_the_unfinished_envs(backend):
    settings = {"env": "CartPole-v1", "backend": backend, "action_repeat": 4}
    timestep, *_ = drive(settings | {"max_episode_steps": 6}, 6)
    assert timestep.reward[:, 0].tolist() == [0, 4, 2] * 2
    timestep, *_ = drive(settings, 30, size=8)
    assert len({column.tobytes() for column in timestep.first.T}) > 1, "they should end apart"
    for env in range(8):
        pool, expected = envpool.make("CartPole-v1", "gymnasium", seed=[env + 1]), []
        while len(expected) < 30:
            expected.append(pool.reset()[0])
            for count in range(1, 99):
                observation, _, terminated, *_ = pool.step(np.zeros(1))
                expected += [observation] * int(count % 4 == 0 or terminated[0])
                if terminated:
                    break
        assert_array_equal(timestep.observation[:, env], np.concatenate(expected[:30]))


def test_action_repeat_trains_on_summed_rewards_and_reports_raw_ones():
    settings = {"action_repeat": 4, "frame_stack": 2, "reward_scale": 0.5, "reward_clip": 1.5}
    settings |= {"gamma": 1, "learning_rate": 0.01, "total_steps": 2_000, "eval_episodes": 2}
    run = train("dqn", **hosted("jax", Six()), log_every=1_000, **settings)
    assert_allclose(run.policy().value([[[0], [0]], [[0], [4]]]), [1.5 + 1, 1], atol=0.05)
    assert run.summary["eval_returns"] == [6] == [run.metrics[-1]["episode_return"]]


@pytest.mark.parametrize("backend", [*SINGLE, *VECTOR, "async-SameStep"])
def test_the_time_limit_holds_and_each_episode_is_logged_with_its_own_info(backend):
    settings = {"max_episode_steps": 7, "log_info": ["left"], "log_every": 100, "eval_episodes": 9}
    agent = "ppo" if backend == "SameStep" else "tabular-q"
    run = train(agent, **hosted(backend, Uneven(), workers=2), total_steps=400, **settings)
    assert run.summary["steps"] == 400
    assert (
        max(row["length"] for row in run.episodes) == 7 >= run.summary["evaluation"][0]["eval_max"]
    )
    assert len(run.episodes) == sum(row["episodes"] for row in run.metrics) > 30
    for row in run.episodes:
        assert row["episode_return"] == row["length"]
        assert row["info"]["left"] == 0 or row["length"] == 7
        if backend != "jax":  # whose reset has no info
            assert row["reset_info"]["left"] - row["info"]["left"] == row["length"]
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("backend", ["gymnasium-async", "jax", "sync", *VECTOR])
def test_values_tell_endings_from_time_limits_and_resets(backend):
    settings = {"gamma": 0.9, "learning_rate": 0.5, "total_steps": 4_000, "max_episode_steps": 5}
    run = train("tabular-q", **hosted(backend, FourStarts()), log_every=4_000, **settings)
    assert_allclose(run.policy().value([0, 1, 2, 3]), [1, 5, 4.5, 10], atol=0.02)


def test_workers_give_what_this_process_gives():
    here, there = (
        drive(hosted(backend, Uneven(), workers=2), 40, size=5)[0]
        for backend in ("gymnasium", "gymnasium-async")
    )
    for own, theirs in zip(here, there, strict=True):
        assert_array_equal(own, theirs)


def test_only_a_slow_env_gets_workers():
    class Slow(Six):
        def move(self, state, action):
            time.sleep(0.002)
            return super().move(state, action)

    def backend(make):
        return EnvFactory(EnvOptions(env=make)).backend.name

    assert backend(partial(Host, Slow())) == "gymnasium-async"
    assert backend(partial(Host, Six())) == "gymnasium"
    lock = multiprocessing.Lock()  # which cannot be sent
    assert backend(lambda: lock and Host(Slow())) == "gymnasium"


class Wrapper:
    """Doubles rewards. Like gymnax's wrappers, it passes the rest through."""

    def __init__(self, env):
        self._env = env

    def __getattr__(self, name):
        return getattr(self._env, name)

    def step(self, *arguments):
        observation, state, reward, done, info = self._env.step(*arguments)
        return observation, state, 2 * reward, done, info


@pytest.mark.parametrize(
    ("settings", "length", "terminated", "reward"),
    [
        ({"env": Gymnax}, 5, False, 1),
        ({"env": Wrapper(Gymnax())}, 5, False, 2),
        ({"env": (Gymnax(), Params(cliff=3))}, 3, True, 1),
        ({"env": "tests.backends:Gymnax", "env_options": {"cliff": 5}}, 5, True, 1),
        ({"env": Gymnax(), "max_episode_steps": 7}, 7, False, 1),
    ],
)
def test_a_gymnax_time_limit_is_not_death(settings, length, terminated, reward):
    timestep, *_ = drive(settings, length + 2)
    assert timestep.observation.ravel().tolist() == [*range(length + 1), 0]
    assert timestep.reward.ravel().tolist() == [0, *[reward] * length, 0]
    assert (timestep.terminated[length], timestep.truncated[length] or terminated) == (
        terminated,
        1,
    )


def test_a_jax_env_runs_without_a_callback():
    trainer = make_trainer("tabular-q", **hosted("jax", Uneven()))
    trainer.start()
    assert "custom-call" not in trainer.compiled.as_text()


@pytest.mark.parametrize(
    ("agent", "backend", "settings"),
    [
        ("dqn", "jax", {"eval_episodes": 20}),
        ("c51", "gymnasium", {}),
        ("qrdqn", "SameStep", {}),
        ("iqn", "jax", {}),
        ("rainbow", "sync", {}),
        ("pqn", "Disabled", {}),
        ("tabular-q", "NextStep", {"eval_episodes": 20}),
        ("ppo", "gymnasium-async", {}),
        ("a2c", "jax", {"eval_episodes": 20}),
        ("dqn", "gymnasium", {"munchausen": True, "exploration": "softmax", "temperature": 5}),
        ("dqn", "jax", {"double": False}),
    ],
    ids=str,
)
def test_an_illegal_action_is_never_taken_and_never_the_maximum(agent, backend, settings):
    in_info, table = backend != "jax", agent == "tabular-q"
    if not in_info:  # the network must not tell the two states apart by their masks
        settings = settings | {"observation_function": lambda x: jnp.eye(2)[x["state"]]}
    settings = settings | {"gamma": 0.5, "learning_rate": 0.5 if table else 0.01}
    env, episodes = hosted(backend, Temptation(in_info)), []
    keep = [lambda progress: episodes.extend(progress.episodes)]
    run = train(agent, **env, total_steps=3_000, log_every=1_000, callbacks=keep, **settings)
    assert {episode.episode_return for episode in episodes} == {1, 10}
    if "eval_episodes" in settings:
        (evaluation,) = run.summary["evaluation"]
        assert (evaluation["eval_min"], evaluation["eval_max"]) == (1, 10)
    states, masks = np.array([0, 1, 1]), np.array([[1, 1], [1, 0], [1, 1]])
    given = (states, masks) if in_info else ({"state": states, "action_mask": masks}, None)
    assert run.policy()(*given)[1:].tolist() == [0, 1]
    if "rollout_steps" not in SMALL[agent] or agent == "pqn":  # PPO's value cannot see the mask
        values = run.policy().value(given[0], action_mask=given[1])
        assert_allclose(values, [0.5, 1, 10], atol=0.15)
    if in_info:
        with pytest.raises(UsageError, match="pass action_mask="):
            run.policy()(states)


@pytest.mark.parametrize(("agent", "backend"), [("dqn", "envpool"), ("ppo", "envpool-callback")])
def test_masks_hold_on_envpool(agent, backend):
    def loss(batch, standard):
        mask, action = batch.observation.seen["action_mask"][:, 0], batch.action[:, None]
        return standard, {
            "illegal": 1 - jnp.take_along_axis(mask, action, 1)[:, 0],
            "walls": 1 - mask.mean(1),
        }

    run = train(agent, "Maze-v0", backend=backend, loss=loss, log_every=200)
    assert run.metrics[-1]["illegal"] == 0 < run.metrics[-1]["walls"]
    observation, _ = envpool.make("Maze-v0", "gymnasium", num_envs=32).reset()
    masks = observation["action_mask"]  # some starts are walled in
    assert_array_equal(masks[np.arange(32), run.policy()(observation)], masks.any(1))


def test_a_mask_is_never_dropped_silently():
    settings = hosted("gymnasium", Temptation(in_info=True))
    with pytest.raises(UsageError, match="Ask for the input `next_legal`"):
        train("dqn", **settings, loss=lambda batch: batch.reward)
    with pytest.raises(UsageError, match="does not set `obeys_masks`"):
        rljax.train("experiments.expected_sarsa:ExpectedSarsa", **settings)
    assert EnvFactory(EnvOptions(**settings, action_mask=False)).spec.mask is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (hosted("SameStep", Six()) | {"action_repeat": 2}, "cannot step only some"),
        (hosted("sync", Six()) | {"num_envs": 3}, "has 4 envs, but num_seeds 1 x num_envs 3"),
        (hosted("sync", Six()) | {"eval_every": 9, "eval_episodes": 1}, "envs of its own"),
        ({"env": Gymnax, "env_options": {"clif": 1}}, "Did you mean cliff"),
        ({"env": Gymnax, "log_info": ["tim"]}, "Did you mean time"),
        ({"env": Gymnax, "backend": "gymnasium"}, "is a JAX env"),
        ({"env": Host}, "missing a required argument: 'rule'"),
        ({"env": "CartPole-v1", "num_workers": 2}, "no effect on envpool"),
        ({"env": "CartPole-v1", "atari_protocol": "sticky"}, "needs an Atari game"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        train("dqn", **settings)


def test_a_natively_vectorised_env_sets_the_number_of_envs_and_stays_open():
    envs = gymnasium.make_vec("CartPole-v1", 6, vectorization_mode="vector_entry_point")
    settings = {"num_seeds": 2, "total_steps": 60, "max_episode_steps": 7, "hidden_sizes": []}
    run = rljax.train("dqn", envs, progress=False, **settings)
    assert (run.config["num_envs"], run.summary["eval_returns"], envs.closed) == (3, [7, 7], False)


@pytest.mark.parametrize(
    "settings",
    [
        hosted("gymnasium", Uneven()),
        hosted("jax", Uneven()) | {"log_info": ["left"]},
        {"env": "CartPole-v1", "backend": "envpool-callback"},
    ],
)
def test_the_callbacks_for_accelerators_give_the_same(settings, monkeypatch):
    expected = drive(settings, 30, size=2)[0]
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.delattr(callbacks, "buffer_callback")
    assert_trees_equal(drive(settings, 30, size=2)[0], expected)
