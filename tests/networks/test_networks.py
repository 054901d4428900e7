import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax.networks import (
    GRU,
    LSTM,
    MLP,
    CategoricalHead,
    GaussianHead,
    HadamaxCNN,
    ImpalaCNN,
    ImplicitQuantileHead,
    MotionCNN,
    NatureCNN,
    Network,
    NoisyDense,
    OneHot,
    QHead,
    QuantileHead,
)
from rljax.networks.convolution import Convolution
from rljax.networks.dense import Dense
from rljax.networks.pooling import max_pool, max_pool_to
from rljax.networks.spectral_norm import SpectralNorm
from tests.harness import assert_trees_equal

KEY = jax.random.key(0)
INIT = nn.initializers.he_uniform()
CONVOLUTIONS = [
    (Convolution(5, 8, 4), nn.Conv(5, (8, 8), 4, "VALID"), (3, 84, 86, 4)),
    (Convolution(5, 8, 4, planar=True), nn.Conv(5, (8, 8), 4, "VALID"), (2, 21, 18, 3)),
    (Convolution(5, 4, 2), nn.Conv(5, (4, 4), 2, "VALID"), (2, 9, 12, 3)),
    (Convolution(5, 3, 1), nn.Conv(5, (3, 3), 1, "VALID"), (2, 6, 5, 3)),
    (Convolution(5, 3, 2), nn.Conv(5, (3, 3), 2, "VALID"), (2, 8, 7, 3)),
    (Convolution(5, 4, 1, same=True), nn.Conv(5, (4, 4), 1, "SAME"), (2, 6, 5, 3)),
]


@pytest.mark.parametrize(("dtype", "tolerance"), [(jnp.float32, 1e-4), (jnp.bfloat16, 3e-2)])
@pytest.mark.parametrize(
    ("ours", "plain", "shape"),
    [
        (Dense(5, INIT), nn.Dense(5), (8, 4, 7)),
        (Dense(5, INIT), nn.Dense(5), (2_000, 7)),
        *(
            (ours.clone(native=native), plain, shape)
            for native in (False, True)
            for ours, plain, shape in CONVOLUTIONS
        ),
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
    network = Network(
        nn.Sequential([NatureCNN(dtype=jnp.bfloat16), MLP((512,), dtype=jnp.bfloat16)]), QHead(6)
    )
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
    q = QHead(2, dueling=True).apply(params, jnp.ones((1, 1)))
    assert q.tolist() == [[9, 11]]


def test_distributional_heads_centre_advantages_over_actions_in_their_own_layouts():
    kernel = jnp.array([[10.0, 20, 30, 1, 2, 3, 3, 6, 9]])  # the value's three, then each action's
    params = {"params": {"Dense_0": {"kernel": kernel, "bias": jnp.zeros(9)}}}
    expected = np.array([[[9, 18, 27], [11, 22, 33]]])
    assert_allclose(CategoricalHead(2, True, num_atoms=3).apply(params, jnp.ones((1, 1))), expected)
    quantiles = QuantileHead(2, True, num_quantiles=3).apply(params, jnp.ones((1, 1)))
    assert_allclose(quantiles, expected.swapaxes(1, 2))


def test_implicit_quantiles_scale_the_features_by_cosines_of_each_fraction():
    embedding = {"Dense_0": {"kernel": jnp.array([[2.0], [1.0]]), "bias": jnp.zeros(1)}}
    params = {
        "MLP_0": embedding,
        "Dense_0": {"kernel": jnp.array([[1.0, -1]]), "bias": jnp.zeros(2)},
    }
    head = ImplicitQuantileHead(2, hidden=MLP(()), num_cosines=2)
    quantiles = jax.jit(head.apply)(
        {"params": params}, jnp.array([[5.0]]), jnp.array([[0, 0.5, 1]])
    )
    # 5 * (2 + cos(pi * fraction))
    assert_allclose(quantiles, [[[15, -15], [10, -10], [5, -5]]], atol=1e-5)


def test_noisy_weights_have_factorised_noise_and_none_without_a_key():
    layer, x = NoisyDense(2, sigma=0.5), jnp.eye(5, 4)  # rows of the kernel plus the bias, the bias
    params = jax.jit(layer.init)(KEY, x)
    draw = jax.jit(jax.vmap(lambda key: layer.apply(params, x, rngs={"noise": key})))
    noise = np.array(draw(jax.random.split(KEY, 20_000)) - layer.apply(params, x)[None])
    assert_allclose(layer.apply(params, x)[:4], params["params"]["mean"]["kernel"])
    kernel, bias = noise[:, :4] - noise[:, 4:], noise[:, 4]
    # The scale is 0.5 / sqrt(4), and each factor's variance E|z| = sqrt(2 / pi).
    assert_allclose(bias.var(0), np.sqrt(2 / np.pi) / 16, rtol=0.05)
    assert_allclose(kernel.var(0), 2 / np.pi / 16, rtol=0.05)
    assert_allclose(np.linalg.det(kernel[:, :2]), 0, atol=1e-5)


@pytest.mark.parametrize("state_dependent", [False, True])
def test_a_gaussian_head_bounds_its_deviation(state_dependent):
    head, x = GaussianHead(3, state_dependent), jnp.ones((4, 2))
    params = jax.tree.map(lambda p: jnp.full_like(p, 100), head.init(KEY, x))
    mean, log_std = head.apply(params, x)
    assert (mean.tolist(), log_std.tolist()) == ([[300] * 3] * 4, [[2] * 3] * 4)


def test_the_impala_cnn_matches_one_made_of_flax_convolutions():
    frames = np.random.default_rng(0).integers(0, 256, (2, 3, 13, 10), np.uint8)
    params = jax.jit(ImpalaCNN(widths=(4, 5)).init)(KEY, frames)
    layers = (params["params"][f"Convolution_{index}"] for index in range(10))

    def convolve(x):
        layer = next(layers)
        return nn.Conv(len(layer["bias"]), (3, 3)).apply({"params": layer}, x)

    x = frames.transpose(0, 2, 3, 1) / np.float32(255)
    for _ in range(2):
        x = nn.max_pool(convolve(x), (3, 3), (2, 2), "SAME")
        for _ in range(2):
            x += convolve(nn.relu(convolve(nn.relu(x))))
    features = jax.jit(ImpalaCNN(widths=(4, 5)).apply)(params, frames)
    assert_trees_equal(features, nn.relu(x).reshape(2, 4 * 3 * 5), 1e-3)


def test_the_hadamax_encoder_matches_one_made_of_flax_layers():
    random = np.random.default_rng(0)
    frames = random.integers(0, 256, (2, 4, 21, 18), np.uint8)
    shapes = jax.eval_shape(HadamaxCNN().init, KEY, frames)
    params = jax.tree.map(lambda p: random.normal(size=p.shape).astype(np.float32), shapes)

    def plain(layers):
        x = frames.transpose(0, 2, 3, 1) / np.float32(255)
        for i, (width, size, pool, stride) in enumerate(
            [(32, 8, 4, 4), (64, 4, 2, 2), (64, 3, 3, 1)]
        ):
            product = 1
            for half in 0, 1:
                own = slice(half * width, (half + 1) * width)
                conv = {name: p[..., own] for name, p in layers[f"Convolution_{i}"].items()}
                y = nn.Conv(width, (size, size)).apply({"params": conv}, x)
                y = nn.LayerNorm().apply({"params": layers[f"LayerNorm_{2 * i + half}"]}, y)
                product *= nn.gelu(y)
            x = nn.max_pool(product, (pool, pool), (stride, stride), "SAME")
        return x.reshape(2, 3 * 3 * 64)

    with jax.default_matmul_precision("highest"):
        expected = jax.jit(plain)(params["params"])
    assert_trees_equal(jax.jit(HadamaxCNN().apply)(params, frames), expected, 1e-3)


def test_the_motion_encoder_weighs_change_by_4_edges_by_1_and_brightness_by_two_fifths():
    encoder, random = MotionCNN(layers=((3, 2, 2),)), np.random.default_rng(0)
    kernel = random.normal(size=(2, 2, 2, 3)).astype(np.float32)
    params = {"params": {"Convolution_0": {"kernel": kernel, "bias": np.full(3, 99, "f4")}}}

    def response(frames):
        return jax.jit(encoder.apply)(params, np.uint8(frames)[None])[0] - 99

    corner, black = np.zeros((4, 4)), np.zeros((4, 4))
    corner[:2, :2] = [[255, 0], [0, 255]]  # which is a half at half the resolution
    still = kernel.mean(2)
    shown = (still[0, 0] - 0.6 * still.mean((0, 1))) / 2  # for each frame that has the corner
    change = (kernel[0, 0, 1] - still[0, 0]) / 2
    assert_allclose(response([black + 255] * 2), 0.4 * kernel.sum((0, 1, 2)), atol=1e-4)
    assert_allclose(response([corner, corner]), 2 * shown, atol=1e-4)
    assert_allclose(response([black, corner]), shown + 4 * change, atol=1e-4)


@pytest.mark.parametrize(("size", "stride"), [(3, 2), (4, 4), (2, 2), (3, 1)])
def test_max_pooling_matches_flax_in_value_and_gradient_where_pixels_tie(size, stride):
    x = np.random.default_rng(0).integers(-3, 0, (2, 10, 7, 3)).astype(np.float32)

    def with_gradient(pool):
        result, pull_back = jax.vjp(pool, x)
        return result, pull_back(jnp.arange(result.size, dtype="f4").reshape(result.shape))

    plain = with_gradient(lambda x: nn.max_pool(x, (size, size), (stride, stride), "SAME"))
    assert_trees_equal(jax.jit(lambda: with_gradient(lambda x: max_pool(x, size, stride)))(), plain)


def test_pooling_to_a_size_has_the_windows_of_an_adaptive_pool():
    """Of 11 rows, six windows begin at 0, 1, 3, 5, 7 and 9. Of 3 columns, each serves twice."""
    x = (10 * np.arange(11.0)[:, None] + np.arange(3)[None])[None, ..., None]
    columns = np.array([0, 0, 1, 1, 2, 2])[None]
    assert_allclose(-max_pool_to(-x, 6)[0, ..., 0], np.c_[[0, 10, 30, 50, 70, 90]] + columns)
    assert_allclose(max_pool_to(x, 6)[0, ..., 0], np.c_[[10, 30, 50, 70, 90, 100]] + columns)


def test_spectral_norm_follows_a_kernel_only_in_training():
    before, after = np.random.default_rng(0).normal(size=(2, 3, 3, 4, 5)).astype(np.float32)
    layer = SpectralNorm()
    variables, apply = layer.init(KEY, before), jax.jit(layer.apply, static_argnames="mutable")

    def stretch(kernel):
        return np.linalg.norm(apply(variables, kernel).reshape(-1, 5), 2)

    assert stretch(before) == pytest.approx(1, abs=0.02)
    assert stretch(after) > 1.05
    for _ in range(100):
        _, variables = apply(variables, after, mutable="batch_stats")
    assert stretch(after) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("core", [GRU(3), LSTM(3)])
def test_a_core_remembers_within_an_episode_only_and_steps_as_it_unrolls(core):
    x, first = jax.random.normal(KEY, (5, 2, 4)), np.zeros((5, 2), bool)
    first[3, 0] = True
    params, apply = jax.jit(core.init)(KEY, core.initial(2), x, first), jax.jit(core.apply)
    last, outputs = apply(params, core.initial(2), x, first)
    _, afresh = apply(params, core.initial(2), x[3:], np.zeros((2, 2), bool))
    assert_allclose(outputs[3:, 0], afresh[:, 0], atol=1e-6)
    assert abs(outputs[3:, 1] - afresh[:, 1]).min() > 1e-4
    memory = core.initial(2)
    for time in range(5):
        memory, output = apply(params, memory, x[time], first[time])
        assert_allclose(output, outputs[time], atol=1e-6)
    assert_allclose(memory, last, atol=1e-6)


def test_second_derivatives_match_flax():
    x = jax.random.normal(KEY, (2, 3))
    params = nn.Dense(2).init(KEY, x)
    hessians = [
        jax.jit(jax.hessian(lambda p, layer=layer: jnp.tanh(layer.apply(p, x)).sum()))(params)
        for layer in (Dense(2, INIT), nn.Dense(2))
    ]
    assert_trees_equal(*hessians, 1e-5)


def test_one_hot_counts_from_the_first_category():
    assert OneHot(3, start=-1).apply({}, jnp.array([[-1, 1]])).tolist() == [[1, 0, 0, 0, 0, 1]]
