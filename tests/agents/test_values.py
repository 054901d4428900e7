"""Every agent learns the values that a hand calculation gives, through the real loop."""

from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import SMALL, probe, train
from tests.probes import A, B, Endless, FourStarts, Parabola, TwoStarts

_STEADY = {
    "sac": {"temperature": 1e-4, "learn_temperature": False},
    "flashsac": {"temperature": 1e-4, "learn_temperature": False, "normalize_rewards": True},
    "td3": {"n_step": 3},
    "reinforce": {"total_steps": 30_000},
}


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        *((agent, _STEADY.get(agent, {})) for agent in SMALL if agent != "ppo+continuous"),
        ("dqn", {"double": False, "dueling": False, "tau": 1, "target_update_period": 10}),
        ("dqn", {"n_step": 3, "updates_per_round": 4, "prioritized": True}),
        ("dqn", {"munchausen": True, "exploration": "softmax"}),
        ("dqn", {"hl_gauss": True, "separate_streams": True}),
        ("pqn", {"hl_gauss": True, "total_steps": 24_000}),
        ("iqn", {"munchausen": True}),
        ("td3", {"categorical": True, "residual": True, "unit_norm": True}),
        ("ppo", {"time_horizon": 3, "normalize_observations": False, "clip_value": True}),
    ],
    ids=str,
)
def test_values_tell_endings_from_time_limits_and_resets(agent, settings, request):
    if agent in ("c51", "iqn", "rainbow", "btr", "td3", "sac", "flashsac", "drqv2"):
        request.getfixturevalue("optimised")
    table = agent == "tabular-q"
    converge = {"gamma": 0.9, "learning_rate": 0.5 if table else 0.01, "total_steps": 8_000}
    env = partial(probe(agent, FourStarts), indices=table)
    run = train(agent, env, max_episode_steps=5, **converge | settings)
    a, b, cut, endless = run.policy().value(env().states)
    assert endless == pytest.approx(1 / (1 - 0.9), abs=0.2), "a time limit is not death"
    # Each is also the other's final observation, where a reset step would pull its value.
    # The reward's unit may still grow by a few percent when the learning rate is all but 0.
    close = partial(pytest.approx, abs=0.07, rel=0.03)
    assert (a, b) == close((1, 5)), "the reset step is not learned"
    assert cut == close(0.9 * 5), "the final observation is kept"


def test_a_recurrent_value_of_a_first_observation_is_its_episodes():
    run = train("ppo+continuous", partial(TwoStarts, True), learning_rate=0.01, total_steps=4_000)
    assert_allclose(run.policy().value([A, B]), [1, 5], atol=0.07)


def test_the_entropy_bonus_ends_with_the_episode():
    settings = {"temperature": 20, "learn_temperature": False, "learning_rate": 0.01}
    run = train("sac", partial(TwoStarts, True), total_steps=3_000, **settings)
    assert_allclose(run.policy().value([A, B]), [1, 5], atol=0.07)


def test_the_soft_value_counts_the_entropy_that_the_temperature_holds():
    settings = {"gamma": 0.5, "learning_rate": 0.01, "total_steps": 4_000, "temperature": 2}
    run = train("sac", partial(Endless, True), learn_temperature=False, **settings)
    # No action matters, so the policy has the most entropy of any squashed Gaussian: 0.684.
    assert_allclose(run.policy().value([A]), (1 + 0.5 * 2 * 0.684) / (1 - 0.5), atol=0.05)


def test_the_temperature_settles_where_the_entropy_meets_its_target(optimised):
    settings = {"learning_rate": 0.01, "total_steps": 8_000, "hidden_sizes": (64, 64)}
    run = train("sac", Parabola, target_entropy=-0.5, **settings)
    # In [-1, 1] the reward is -4 (a + 0.5)^2, so the best policy has variance temperature / 8.
    assert_allclose(run.metrics[-1]["temperature"], 8 * np.exp(-1) / (2 * np.pi * np.e), rtol=0.25)


@pytest.mark.parametrize("agent", ["c51", "qrdqn", "iqn"])
def test_a_distribution_of_returns_is_learned(agent):
    def spread(batch, online, standard):
        if agent == "c51":  # of the atoms 1 and 5
            return standard, {
                "spread": 4 * jax.nn.softmax(online(batch.observation))[:, 0, [3, 7]].sum(1)
            }
        fractions = [jnp.array([[0.125, 0.875]])] * (agent == "iqn")
        quantiles = online(batch.observation, *fractions)[:, :, 0]
        return standard, {"spread": quantiles[:, -1] - quantiles[:, 0]}

    def blind():
        return gymnasium.wrappers.TransformObservation(TwoStarts(), np.ones_like, None)

    exact = {} if agent == "c51" else {"huber_delta": None, "normalize_rewards": False}
    run = train(agent, blind, loss=spread, learning_rate=0.01, total_steps=4_000, **exact)
    assert run.metrics[-1]["spread"] == pytest.approx(5 - 1, abs=0.2)


@pytest.mark.parametrize("agent", ["ddpg", "sac", "drqv2", "ppo+continuous"])
def test_the_action_offset_is_applied_once(agent):
    settings = {"learning_rate": 3e-3, "total_steps": 4_000, "hidden_sizes": (64, 64)}
    # PPO's mean is off by its clipped samples until its deviation has shrunk, which takes longer.
    ppo = {"rollout_steps": 16, "total_steps": 16_000}
    run = train(agent, Parabola, **settings | (ppo if "ppo" in agent else {"learning_starts": 500}))
    assert_allclose(run.policy().step([A])[0], [[3]], atol=0.2)
    assert run.evaluate(episodes=1).mean > -(0.2**2)
    for array in jax.tree.leaves(run.params):
        array[:] = 0
    assert np.array_equal(run.policy().step([A])[0], [[4]])
