from itertools import groupby

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax.exploration import (
    epsilon_greedy,
    epsilon_z_greedy,
    greedy,
    held_gaussian,
    ornstein_uhlenbeck,
    softmax,
)

KEY = jax.random.key(0)


def test_epsilon_is_shared_evenly_among_all_actions():
    actions = epsilon_greedy(KEY, jnp.tile(jnp.array([0.0, 1.0, 0.0]), (40_000, 1)), 0.3)
    assert_allclose(np.bincount(actions) / 40_000, [0.1, 0.8, 0.1], atol=0.01)


def test_ornstein_uhlenbeck_noise_decays_and_restarts_with_each_episode():
    noise = ornstein_uhlenbeck(KEY, jnp.full((2, 1), 2.0), jnp.array([False, True]), 0.0, 0.25)
    assert noise.tolist() == [[1.5], [0.0]]


def test_ornstein_uhlenbeck_noise_settles_at_its_stationary_spread():
    noise, first = jnp.zeros((20_000, 1)), jnp.zeros(20_000, bool)
    for key in jax.random.split(KEY, 40):
        noise = ornstein_uhlenbeck(key, noise, first, 0.3, 0.15)
    assert_allclose(noise.std(), 0.3 / np.sqrt(1 - 0.85**2), rtol=0.03)


@pytest.mark.parametrize(
    ("choose", "expected"),
    [
        (lambda q, legal: greedy(q, legal), [0, 0, 0, 1]),
        (lambda q, legal: epsilon_greedy(KEY, q, 0.5, legal), [0, 0.25, 0, 0.75]),
        (lambda q, legal: softmax(KEY, q, 2.0, legal), [0, 0.2, 0, 0.8]),
        (lambda q, legal: softmax(KEY, q, 0.0, legal), [0, 0, 0, 1]),
    ],
)
def test_only_legal_actions_are_chosen(choose, expected):
    q = jnp.tile(jnp.array([jnp.nan, 0, 100, 2 * np.log(4)]), (200, 200, 1))
    legal = jnp.tile(jnp.array([0, 1, 0, 1], jnp.int8), (200, 200, 1))
    counts = np.bincount(choose(q, legal).ravel(), minlength=4)
    assert_allclose(counts / 40_000, expected, rtol=0.04)
    assert not choose(q, 0 * legal).any()
    with pytest.raises(ValueError, match="legal has shape"):
        choose(q, legal[0])


def test_softmax_splits_a_tie_between_huge_values():
    actions = softmax(KEY, jnp.tile(jnp.array([1e30, 0, 1e30]), (10_000, 1)))
    assert_allclose(np.bincount(actions) / 10_000, [0.5, 0, 0.5], rtol=0.04)


def test_held_actions_last_n_steps_one_time_in_n_and_fill_epsilon_of_all_steps():
    """The best of 1,000 actions is the first, so nearly any other is a random one."""
    q = -jnp.arange(1_000.0)[None].repeat(200, 0)

    def step(held, key):
        action, held = epsilon_z_greedy(key, q, 0.3, held, 4)
        return held, action

    keys = jax.random.split(jax.random.key(0), 300)
    actions = np.asarray(jax.lax.scan(step, jnp.zeros((200, 2)), keys)[1]).T
    lengths = np.array([len(list(run)) for env in actions for x, run in groupby(env) if x])
    assert (actions > 0).mean() == pytest.approx(0.3, abs=0.01)
    shares = [(lengths >= n).mean() for n in range(1, 6)]
    assert shares == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4, 0], abs=0.02)


def test_a_held_action_is_dropped_once_it_is_illegal():
    q, held = jnp.float32([[0, 1, 0]] * 2), jnp.float32([[2, 5]] * 2)
    legal = jnp.array([[True, True, True], [True, True, False]])
    action, held = epsilon_z_greedy(jax.random.key(0), q, 0.0, held, 9, legal)
    assert (action.tolist(), held[:, 1].tolist()) == ([2, 1], [4, 0])


def test_held_noise_is_standard_normal_and_lasts_k_steps_in_proportion_to_one_over_k_squared():
    def step(held, key):
        return held_gaussian(key, held, jnp.zeros(50, bool), 3)[::-1]

    keys = jax.random.split(jax.random.key(0), 1_000)
    held, noise = jax.lax.scan(step, jnp.zeros((50, 3)), keys)
    assert_allclose([noise.mean(), noise.std()], [0, 1], atol=0.02)
    lengths = np.concatenate([np.diff(np.flatnonzero(np.diff(x))) for x in noise[..., 0].T])
    assert_allclose(np.bincount(lengths)[1:] / len(lengths), np.array([36, 9, 4]) / 49, atol=0.01)
    afresh, _ = held_gaussian(keys[0], held.at[:, -1].set(2), jnp.ones(50, bool), 3)
    assert (afresh != noise[-1]).all()
