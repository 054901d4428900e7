"""What a run logs about its own learning, and what it says when that has come to nothing."""

import warnings
from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax.agents import DQN, PPO
from rljax.envs import TimeStep
from rljax.errors import ResultWarning
from rljax.learning import diagnostics
from rljax.loop.first_values import FirstValues
from rljax.run.verdict import beats_random, signs
from tests.hand_made import Learning
from tests.harness import assert_trees_equal, probe, train
from tests.probes import A, Probe

OF_ALL = {"learning_rate", "parameter_norm", "dormant"}
OF_EPISODES = {"first_value", "first_return"}
OF_Q = {"epsilon", "td_error", "largest_value"} | OF_EPISODES
OF_PPO = {"policy_loss", "value_loss", "clip_fraction", "explained_variance"} | OF_EPISODES


class Choosing(Probe):
    """One step, in which a positive action is paid `prize`."""

    def __init__(self, continuous=False, prize=1.0):
        super().__init__(continuous)
        self.prize = prize

    def move(self, action):
        return A, self.prize * float(np.ravel(action)[0] > 0), True, False


@pytest.mark.parametrize(
    ("agent", "own"),
    [("dqn", OF_Q), ("ppo", OF_PPO), ("sac", {"entropy", "saturated", "actor_dormant"})],
)
def test_they_are_logged_and_change_nothing_that_is_learned(agent, own):
    run = partial(train, agent, probe(agent, Choosing), log_every=40)
    on, off = run(diagnostics=True), run(diagnostics=False)
    assert on.metrics[-1].keys() - off.metrics[-1].keys() == OF_ALL | own <= diagnostics.NAMES
    assert None not in on.metrics[-1].values()
    assert_trees_equal(on.weights, off.weights, 1e-5)


def test_a_run_that_learns_logs_the_right_numbers_and_is_not_doubted():
    settings = {"total_steps": 800, "log_every": 200, "epsilon_steps": 800, "epsilon_end": 0.2}
    with warnings.catch_warnings(action="error", category=ResultWarning):
        env = partial(Choosing, prize=300.0)
        run = train("dqn", env, diagnostics=True, eval_episodes=64, learning_rate=0.02, **settings)
    assert_allclose([row["epsilon"] for row in run.metrics], [0.8, 0.6, 0.4, 0.2], 1e-5)
    rates = [row["learning_rate"] for row in run.metrics]
    assert_allclose(rates, [0.015, 0.01, 0.005, 0], atol=1e-8)
    last, (at_random,) = run.metrics[-1], run.summary["random_play"]
    assert_allclose([last["first_value"], last["largest_value"], last["value"]], 300, 0.02)
    assert last["first_return"] == pytest.approx(last["episode_return"])
    assert last["td_error"] < 6
    squares = sum(np.square(x).sum() for x in rljax.trees.named(run.params).values())
    assert last["parameter_norm"] == pytest.approx(squares**0.5, 1e-5)
    assert (at_random["return"], at_random["signs"]) == (pytest.approx(150, abs=60), [])


def test_a_run_that_ends_no_better_than_random_play_says_so_and_why(tmp_path):
    said = "Seed 0 ended no better than random play.*0 against 0.*never got a reward.*seeds.*: 1"
    env = partial(Choosing, prize=0.0)
    with pytest.warns(ResultWarning, match=said):
        train("dqn", env, diagnostics=True, eval_episodes=4, num_seeds=2, out=tmp_path / "run")
    assert [x["seed"] for x in rljax.load(tmp_path / "run").summary["random_play"]] == [0, 1]


def test_a_users_metric_takes_the_place_of_a_diagnostic():
    def loss(standard):
        return standard, {"td_error": jnp.float32(7), "dormant": jnp.float32(8)}

    callbacks = [lambda progress: progress.log(epsilon=9)]
    last = train("dqn", Choosing, loss=loss, diagnostics=True, callbacks=callbacks).metrics[-1]
    assert (last["td_error"], last["dormant"], last["epsilon"]) == (7, 8, 9)


@pytest.mark.parametrize(("terminated", "followed"), [(True, 2 + 0.5 * 4), (False, 4 + 0.25 * 12)])
def test_a_first_value_stands_beside_its_discounted_return(terminated, followed):
    """Rewards of 2 and 4 lead to a state that is worth 12. Then an episode begins."""
    first = FirstValues.zeros(1)
    for time, (reward, value) in enumerate([(0, 9), (2, 1), (4, 12), (0, 5), (3, 5)]):
        flags = time == 2 and terminated, time == 2 and not terminated, time in (0, 3)
        timestep = TimeStep(None, jnp.float32([reward]), *(jnp.array([x]) for x in flags))
        first = first.advance(timestep, jnp.float32([value]), 0.5)
    assert first.ended.tolist() == [[9, followed, 1]]


def test_the_measures_by_hand():
    features = jnp.array([[0, 0.01, 4, -2], [0, 0.05, 0, -2]])  # a mean activity of 1.0075
    assert diagnostics.dormant(features) == 0.25
    assert diagnostics.saturated(jnp.array([[1, -0.995, 0.9, 0]])).tolist() == [0.5]
    returns, valid = jnp.float32([0, 4, 99]), jnp.array([True, True, False])
    assert diagnostics.explained_variance(jnp.float32([1, 3, 0]), returns, valid) == 0.75
    found = diagnostics.of_q_values(returns, jnp.float32([-1, 2, 0]), jnp.float32(valid))
    assert (found["largest_value"], found["td_error"].tolist()) == (4, [1, 2, 0])


def test_target_kl_skips_the_rest_of_a_rollout_but_not_the_next():
    """The hand-made steps are far from the policy, so the first minibatch passes a small target."""
    free, loose, tight = (Learning("ppo", target_kl=x) for x in (None, 1e3, 1e-6))
    before = tight.state.params["params"]
    for learning in free, loose, tight:
        learning.learn(2)
    assert_trees_equal(loose.state.weights, free.state.weights, 1e-6)
    assert_trees_equal(tight.state.params["params"], before)
    assert tight.state.own.stopped
    loose.learner = loose.learner._replace(agent=tight.state)
    loose.learn()
    assert not loose.state.own.stopped


def test_a_lead_counts_only_if_chance_would_not_explain_it():
    at_random = np.array([0.0, 2.0])  # a standard error of 1
    assert [beats_random(np.full(2, x), at_random) for x in (0, 2.6, 2.7)] == [False, False, True]


@pytest.mark.parametrize(
    ("agent", "logged", "largest_reward", "sign"),
    [
        (DQN(), {}, 1, "no diagnostic stands out"),
        (DQN(), {}, 1e4, "largest reward was 1e+04; turn normalize_rewards on"),
        (DQN(normalize_rewards=True), {}, 1e4, "no diagnostic stands out"),
        (DQN(), {"updates": 12, "dormant": 1}, 1, "only 12 updates"),
        (DQN(), {"episode_return": 3}, 1, "the same return"),
        (DQN(), {"dormant": 0.95}, 1, "dormant is 0.95"),
        (DQN(), {"first_value": 90, "first_return": 10}, 1, "overestimates"),
        (PPO(), {"explained_variance": -0.2}, 1, "explained_variance is -0.2"),
    ],
)
def test_what_the_logs_point_to(agent, logged, largest_reward, sign):
    rows = [{"episode_return": 3, "dormant": 0.3}, {"episode_return": 4, "updates": 999} | logged]
    (found,) = signs(agent, rows, (0, largest_reward))
    assert sign in found
