"""What is particular to PPO and its options."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from benchmarks.learning.tasks import Recall
from tests.hand_made import Learning
from tests.harness import train
from tests.probes import A, B, Counting, Endless, Probe, TwoStarts


@pytest.mark.parametrize("horizon", [None, 5])
def test_advantages_match_a_plain_gae(horizon):
    settings = {"gamma": 0.9, "gae_lambda": 0.7, "normalize_rewards": False, "curiosity": False}
    learning = Learning("ppo", rollout_steps=12, time_horizon=horizon, **settings)
    rows, prepared = learning.rows, learning.prepared()
    value, valid = rows.extras.value, rows.age[1:] > 0
    assert rows.terminated.any()
    assert (~valid & ~rows.terminated[:-1]).any()

    def plain(time, env):
        error = rows.reward[time + 1, env] - value[time, env]
        if rows.terminated[time + 1, env]:
            return error
        cut = time == 11 or not valid[time + 1, env] or (horizon and time % 5 == 4)
        return error + 0.9 * (value[time + 1, env] + (0 if cut else 0.7 * plain(time + 1, env)))

    expected = np.array([plain(*step) for step in np.argwhere(valid)])
    assert_allclose(prepared["returns"][valid], expected + value[:12][valid], rtol=1e-4)
    standardised = (expected - expected.mean()) / expected.std()
    assert_allclose(prepared["advantages"][valid], standardised, atol=1e-4)


def test_normalisers_see_every_step_but_the_resets():
    settings = {"gamma": 0.5, "rollout_steps": 6, "num_envs": 2}
    run = train("ppo", Counting, total_steps=2 * 25, **settings)
    observation, sums = run.weights["moments"]["0"], run.params["moments"]
    # Every fourth observation is final, and each episode's sums are 1, 2.5 and 4.25.
    counts = [count for count in range(1, 26) if count % 4]
    assert_allclose(observation["mean"][0, 0], np.mean(counts), rtol=1e-5)
    assert_allclose(observation["variance"][0, 0], np.var(counts), rtol=1e-5)
    assert_allclose(sums["variance"], np.var([1, 2.5, 4.25]), rtol=1e-5)


def test_a_constant_return_is_learned_with_normalised_rewards():
    run = train("ppo", Endless, max_episode_steps=1, gamma=0, learning_rate=0.01, total_steps=1_000)
    assert_allclose(run.policy().value([A]), 1, atol=0.02)


class FarAway(TwoStarts):
    """Pays for naming the state, which shows as a small change in a large number."""

    def start(self):
        return 1_000 + super().start()

    def move(self, action):
        return 1_000 + B, float(action == self.at_a), True, False


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_the_normaliser_is_stored_and_evaluation_leaves_it_alone(agent, tmp_path):
    settings = {"total_steps": 2_000, "eval_episodes": 20, "normalize_observations": True}
    run = train(agent, FarAway, out=tmp_path, eval_every=500, **settings)
    assert run.summary["eval_returns"] == [1]
    assert rljax.load(tmp_path).policy()([1_000 + A, 1_000 + B]).tolist() == [1, 0]
    assert run.weights["moments"]["0"]["count"] == 2_000 / 2


def test_a_batch_size_that_does_not_divide_the_rollout_leaves_the_rest_out():
    agent = rljax.PPO(rollout_steps=10, batch_size=12, num_epochs=2)
    run = rljax.train(agent, "CartPole-v1", num_envs=4, total_steps=84, eval_episodes=0)
    assert run.summary["updates"] == 2 * 2 * 3


@pytest.mark.parametrize("core", ["gru", "lstm"])
def test_learning_replays_the_memory_that_acting_had(core):
    def drift(batch, online, old_log_prob, standard):
        distribution, _ = online(batch.observation)
        gap = abs(distribution.log_prob(batch.action) - old_log_prob)
        return 0 * standard, {"gap": gap, "spread": abs(old_log_prob - np.log(0.5))}

    settings = {"recurrent": core, "sequence_length": 4, "rollout_steps": 12, "log_every": 200}
    settings |= {"max_episode_steps": 6, "normalize_observations": False}
    (row,) = train("ppo", "CartPole-v1", loss=drift, **settings).metrics
    assert row["gap"] < 1e-6 < row["spread"] / 100


def test_a_recurrent_policy_remembers_in_evaluation_and_when_handed_over(tmp_path):
    settings = {"recurrent": "gru", "memory_size": 16, "sequence_length": 8, "rollout_steps": 32}
    env = partial(Recall, delay=3)
    run = train("ppo", env, total_steps=8_000, learning_rate=0.01, out=tmp_path, **settings)
    assert run.evaluate(episodes=40).mean == 1
    policy, blank = rljax.load(tmp_path).policy(), np.zeros((2, 2))
    _, memory = policy.step([[-1, 0], [1, 0]])
    for observations in blank, blank, [[0, 1], [0, 1]]:
        actions, memory = policy.step(observations, memory)
    assert actions.tolist() == [0, 1]
    assert_allclose(
        policy.step(blank, memory, first=[True, True])[1].memory, policy.step(blank)[1].memory
    )
    with pytest.raises(rljax.UsageError, match="needs its state"):
        policy(blank)


class Television(Probe):
    """Pays nothing. Action 1 shows noise, and action 0 a blank."""

    def move(self, action):
        return np.float32(action * (1 + self.np_random.normal(size=2))), 0.0, True, False


def test_curiosity_seeks_what_it_cannot_predict_and_is_not_in_the_logged_return():
    run = train("ppo", Television, curiosity=True, rollout_steps=32, total_steps=4_000, num_seeds=3)
    assert [run.policy(index)([A])[0] for index in range(3)] == [1, 1, 1]
    assert {row["episode_return"] for row in run.metrics} == {0}
    assert run.metrics[-1]["entropy"] < 0.5
