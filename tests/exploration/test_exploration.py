import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose

from rljax.exploration import epsilon_greedy, ornstein_uhlenbeck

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
