"""Every agent learns the values that a hand calculation gives, through the real loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import probe, train
from tests.probes import A, B, Endless, Parabola, TruncatedAtB, TwoStarts

CONVERGE = {"gamma": 0.9, "learning_rate": 0.01, "total_steps": 4_000}

every_kind_of_target = pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("dqn", {"double": False, "dueling": False, "tau": 1, "target_update_period": 10}),
        ("dqn", {"n_step": 3, "updates_per_round": 4}),
        ("pqn", {}),
        ("pqn-overlap", {"q_lambda": 1}),
        ("ddpg", {}),
        ("ddpg", {"n_step": 3}),
    ],
)


@every_kind_of_target
def test_a_time_limit_is_not_death(agent, settings):
    run = train(agent, probe(agent, Endless), max_episode_steps=5, **CONVERGE, **settings)
    assert_allclose(run.policy().value([A]), 1 / (1 - 0.9), atol=0.2)


@every_kind_of_target
def test_the_reset_step_is_not_learned(agent, settings):
    # Each state is also the other's final observation, where a reset step would pull its value.
    run = train(agent, probe(agent, TwoStarts), **CONVERGE, **settings)
    assert_allclose(run.policy().value([A, B]), [1, 5], atol=0.05)
    assert run.metrics[-1]["loss"] < 1e-3


@every_kind_of_target
def test_a_truncated_episode_bootstraps_from_its_final_observation(agent, settings):
    run = train(agent, probe(agent, TruncatedAtB), **CONVERGE, **settings)
    assert_allclose(run.policy().value([A, B]), [0.9 * 5, 5], atol=0.05)


def test_the_action_offset_is_applied_once():
    run = train(
        "ddpg",
        Parabola,
        learning_rate=3e-3,
        total_steps=4_000,
        learning_starts=500,
        hidden_sizes=(64, 64),
    )
    assert_allclose(run.policy()([A]), [[3]], atol=0.15)
    assert run.evaluate(episodes=1).mean > -(0.15**2)
    for array in run.params["actor"]["params"]["head"]["Dense_0"].values():
        array[:] = 0
    assert np.array_equal(run.policy()([A]), [[4]])
