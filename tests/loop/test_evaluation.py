from itertools import count

import envpool
import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rljax.loop.env_seeds import EVALUATION, env_seeds
from tests.harness import control_env, envpool_backends, probe, train
from tests.probes import Endless


@pytest.mark.parametrize("agent", ["dqn", "sac", "ppo+continuous"])
def test_short_episodes_are_not_favoured(agent):
    made = count()

    def make():
        return gymnasium.wrappers.TimeLimit(probe(agent, Endless)(), 100 if next(made) % 2 else 1)

    evaluation = train(agent, make, gamma=0.5).evaluate(episodes=10, num_envs=2)
    assert evaluation.returns.shape == (1, 10)
    assert (evaluation.mean, evaluation.std, evaluation.min, evaluation.max) == (50.5, 49.5, 1, 100)
    assert_allclose(np.sort(evaluation.discounted_returns[0]), [1] * 5 + [2] * 5, rtol=1e-6)
    assert not evaluation.capped.any()


def test_the_step_cap_ends_an_endless_episode():
    evaluation = train("dqn", Endless, num_seeds=2).evaluate(episodes=5, max_steps=12, num_envs=3)
    assert_array_equal(evaluation.returns, np.full((2, 5), 12))
    assert evaluation.capped.all()


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize("agent", ["dqn", "ddpg"])
@envpool_backends
def test_evaluation_equals_the_policy_played_from_python(agent, backend):
    run = train(agent, control_env(agent), backend=backend, num_seeds=2, max_episode_steps=40)
    evaluation = run.evaluate(episodes=6, num_envs=2)
    for index in range(2):
        policy = run.policy(index)
        for env, seed in enumerate(env_seeds([index], 2, EVALUATION, 0)):
            pool = envpool.make(control_env(agent), "gymnasium", seed=[seed], max_episode_steps=40)
            for episode in range(env, 6, 2):
                (observation, _), total, done = pool.reset(), 0.0, False
                while not done:
                    observation, reward, terminated, truncated, _ = pool.step(policy(observation))
                    total, done = total + reward[0], terminated | truncated
                assert_allclose(evaluation.returns[index, episode], total, rtol=1e-3)
