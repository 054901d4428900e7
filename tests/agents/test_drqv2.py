"""One whole update of DrQ-v2, against one written here from the paper in plain JAX."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from numpy.testing import assert_allclose

import rljax
from rljax.agents import Task
from rljax.envs import EnvFactory, EnvOptions
from rljax.replay import random_shift
from tests.by_the_paper import EPSILON, RATE, adam, first_round, normal, transitions
from tests.harness import assert_trees_equal, make_trainer
from tests.probes import Endless

BATCH, SIDE, TAU, SIGMA, CLIP = 12, 36, 0.3, 2.0, 1.2


class Screen(Endless):
    observation_space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)

    def __init__(self):
        self.action_space = spaces.Box(-1, 1, (2,))

    def start(self):
        return np.zeros((SIDE, SIDE, 3), np.uint8)

    def move(self, action):
        return self.start(), 0.0, False, False


def every_shift(picture, most):
    """Of `[..., height, width, channels]`, by the offsets of its rows and columns."""
    rows, columns = (np.arange(side) for side in picture.shape[-3:-1])
    return {
        (i, j): picture.take(rows + i, -3, mode="clip").take(columns + j, -2, mode="clip")
        for i, j in itertools.product(range(-most, most + 1), repeat=2)
    }


def offsets(shifted, picture, most):
    (found,) = (k for k, x in every_shift(picture, most).items() if np.array_equal(x, shifted))
    return found


def encoder(layers, frames):
    x = frames[:, 0] / 255 - 0.5
    for index, stride in enumerate([2, 1, 1, 1]):
        layer, end = layers["layers_0"][f"Convolution_{index}"], x.shape[1] - 2
        places = itertools.product(range(3), repeat=2)
        windows = {(i, j): x[:, i : i + end : stride, j : j + end : stride] for i, j in places}
        x = jnp.maximum(sum(y @ layer["kernel"][k] for k, y in windows.items()) + layer["bias"], 0)
    return x.reshape(BATCH, -1)


def dense(layer, x):
    return x @ layer["kernel"] + layer["bias"]


def bottleneck(layers, features):
    x, norm = dense(layers["Dense_0"], features), layers["LayerNorm_0"]
    x = (x - x.mean(1, keepdims=True)) / jnp.sqrt(x.var(1, keepdims=True) + 1e-6)
    return jnp.tanh(x * norm["scale"] + norm["bias"])


def hidden(layers, x):
    return jnp.maximum(dense(layers["Dense_1"], jnp.maximum(dense(layers["Dense_0"], x), 0)), 0)


def noisy_action(layers, features):
    x = hidden(layers["torso"]["layers_1"], bottleneck(layers["torso"]["layers_0"], features))
    noise = jnp.clip(SIGMA * normal(None, (BATCH, 2), "f4"), -CLIP, CLIP)
    action = jnp.tanh(dense(layers["head"]["Dense_0"], x)) + noise
    return action - jax.lax.stop_gradient(action) + jax.lax.stop_gradient(jnp.clip(action, -1, 1))


def values(critics, features, action):
    def value(layers):
        x = jnp.concatenate([bottleneck(layers["torso"]["layers_0"], features), action], 1)
        return dense(layers["ValueHead_0"]["Dense_0"], hidden(layers["joint"], x))[:, 0]

    return jnp.stack([value(x["params"]) for x in critics])


def expected_update(params, targets, batch):
    frames, action, reward, discount, next_frames = batch
    convolutions, actor = params["encoder"]["params"], params["actor"]["params"]
    later = encoder(convolutions, next_frames)
    wanted = reward + discount * values(targets, later, noisy_action(actor, later)).min(0)

    def critic_loss(both):
        return ((values(both[1], encoder(both[0], frames), action) - wanted) ** 2).mean(1).sum()

    loss, grads = jax.value_and_grad(critic_loss)((convolutions, params["critic"]))
    (learned, critics), _ = adam((convolutions, params["critic"]), grads)
    features = encoder(convolutions, frames)
    grads = jax.grad(lambda x: -values(critics, features, noisy_action(x, features)).min(0).mean())(
        actor
    )
    params = {"encoder": {"params": learned}, "actor": {"params": adam(actor, grads)[0]}}
    targets = jax.tree.map(lambda old, new: old + TAU * (new - old), targets, critics)
    return params | {"critic": critics}, {"critic": targets}, loss


def test_one_whole_update_is_the_papers(monkeypatch):
    options = rljax.DrQV2(
        **{"encoder_width": 0.1, "bottleneck": 5, "hidden_sizes": (6, 6), "pad_pictures": False},
        **{"noise_sigma": SIGMA, "noise_clip": CLIP, "tau": TAU, "precision": "float32"},
        **{"batch_size": BATCH, "learning_rate": RATE, "optimizer_epsilon": EPSILON},
    )
    monkeypatch.setattr(jax.random, "normal", normal)
    task = Task(EnvFactory(EnvOptions(env=Screen)).spec, 1, total_steps=100)
    frames = np.random.default_rng(0).integers(256, size=(6, 1, SIDE, SIDE, 3), dtype=np.uint8)
    before, after, logged, rows, drawn = first_round(options, task, frames)
    observation, *rest, next_observation = transitions(rows, drawn, options.gamma, n_step=3)
    pairs = (drawn.observation, observation), (drawn.next_observation, next_observation)
    now, later = ([offsets(*x, most=4) for x in zip(*pair, strict=True)] for pair in pairs)
    assert now != later
    assert len(set(now)) > BATCH // 2
    batch = drawn.observation, *rest, drawn.next_observation
    with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
        params, targets, loss = jax.jit(expected_update)(
            before.agent.params, before.agent.target_params["critic"], batch
        )

    assert_allclose(logged["loss"], loss, rtol=1e-4)
    assert_trees_equal((after.agent.params, after.agent.target_params), (params, targets), 1e-5)


def test_every_shift_is_as_likely_and_moves_a_stack_as_a_whole():
    stack = np.arange(2 * 4 * 5 * 3).reshape(2, 4, 5, 3)
    stacks, key = np.stack([stack] * 900), jax.random.key(0)
    shifted = np.array(random_shift(key, stacks, 1, channels_last=True))
    _, counts = np.unique([offsets(x, stack, 1) for x in shifted], axis=0, return_counts=True)
    assert_allclose(counts, [100] * 9, atol=35)
    planes = random_shift(key, np.moveaxis(stacks, -1, 2), 1)
    assert np.array_equal(np.moveaxis(planes, 2, -1), shifted)


def test_frames_are_stored_once_as_bytes():
    trainer = make_trainer("drqv2", Screen, frame_stack=3, num_envs=4, total_steps=200)
    frames = trainer.shapes.ring.rows.frame
    assert (frames.dtype, frames.size) == (np.uint8, 200 * SIDE * SIDE * 3)
