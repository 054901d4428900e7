import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rljax.networks import Critic, Flatten, NatureCNN, OneHot, QNetwork
from rljax.networks.convolution import Convolution
from rljax.networks.dense import Dense
from tests.harness import assert_trees_equal

KEY = jax.random.key(0)
INIT = nn.initializers.he_uniform()


@pytest.mark.parametrize(("dtype", "tolerance"), [(jnp.float32, 1e-4), (jnp.bfloat16, 3e-2)])
@pytest.mark.parametrize(
    ("ours", "plain", "shape"),
    [
        (Dense(5, INIT), nn.Dense(5), (32, 7)),
        (Dense(5, INIT), nn.Dense(5), (2_000, 7)),
        (Convolution(5, 8, 4), nn.Conv(5, (8, 8), 4, "VALID"), (3, 84, 86, 4)),
        (Convolution(5, 4, 2), nn.Conv(5, (4, 4), 2, "VALID"), (2, 9, 12, 3)),
        (Convolution(5, 3, 1), nn.Conv(5, (3, 3), 1, "VALID"), (2, 6, 5, 3)),
    ],
)
def test_fast_layers_match_flax_in_value_and_gradient(ours, plain, shape, dtype, tolerance):
    random = np.random.default_rng(0)
    x = random.normal(size=shape).astype(np.float32)
    shapes = jax.eval_shape(plain.init, KEY, x)
    params = jax.tree.map(lambda p: random.normal(size=p.shape).astype(np.float32), shapes)
    weights = random.normal(size=jax.eval_shape(plain.apply, params, x).shape).astype(np.float32)

    def value_and_gradients(layer):
        result, pull_back = jax.vjp(lambda *a: layer.apply(*a).astype(jnp.float32), params, x)
        return result, pull_back(weights)

    with jax.default_matmul_precision("highest"):
        actual = jax.jit(lambda: value_and_gradients(ours.clone(dtype=dtype)))()
        expected = jax.jit(lambda: value_and_gradients(plain))()
    for got, wanted in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert np.abs(got - wanted).max() <= tolerance * np.abs(wanted).max()


def test_the_nature_cnn_has_the_published_size_and_gives_float32():
    network = QNetwork(NatureCNN(dtype=jnp.bfloat16), (512,), 6, dtype=jnp.bfloat16)
    q, params = jax.eval_shape(network.init_with_output, KEY, jnp.zeros((32, 4, 84, 84), jnp.uint8))
    # (8*8*4 + 1)*32 + (4*4*32 + 1)*64 + (3*3*64 + 1)*64 + (7*7*64 + 1)*512 + (512 + 1)*6
    assert sum(p.size for p in jax.tree.leaves(params)) == 1_687_206
    assert {x.dtype for x in jax.tree.leaves((q, params))} == {np.dtype("float32")}


def test_pixels_are_scaled_and_channels_may_come_last():
    frames = np.random.default_rng(0).integers(0, 256, (1, 2, 3, 36, 40), np.uint8)
    params = jax.jit(NatureCNN().init)(KEY, frames)
    expected = jax.jit(NatureCNN(scale=1).apply)(params, frames / np.float32(255))
    actual = jax.jit(NatureCNN(channels_last=True).apply)(params, np.moveaxis(frames, 2, -1))
    assert_trees_equal(actual, expected, 1e-3)


def test_a_dueling_head_adds_the_value_to_centred_advantages():
    params = {"params": {"Dense_0": {"kernel": jnp.array([[10.0, 1, 3]]), "bias": jnp.zeros(3)}}}
    q = QNetwork(Flatten(), (), 2, dueling=True).apply(params, jnp.ones((1, 1, 1)))
    assert q.tolist() == [[9, 11]]


@pytest.mark.parametrize(("layer", "inputs"), [(0, [5, 8, 16, 32]), (2, [3, 8, 18, 32])])
def test_the_action_joins_the_critic_at_the_chosen_layer(layer, inputs):
    critic = Critic(Flatten(), (8, 16, 32), layer)
    params = jax.eval_shape(critic.init, KEY, jnp.zeros((1, 1, 3)), jnp.zeros((1, 2)))
    assert sorted(p.shape[0] for p in jax.tree.leaves(params) if p.ndim == 2) == inputs


def test_one_hot_counts_from_the_first_category():
    assert OneHot(3, start=-1).apply({}, jnp.array([[-1, 1]])).tolist() == [[1, 0, 0, 0, 0, 1]]
