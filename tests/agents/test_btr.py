"""One whole update of BTR, against one written here from the paper in plain JAX."""

import itertools

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose

import rljax
from rljax.agents import Task
from rljax.agents.iqn import IQNAgent
from rljax.envs import EnvFactory, EnvOptions
from rljax.trees import named
from tests.by_the_paper import EPSILON, RATE, adam, first_round, normal, transitions
from tests.harness import assert_trees_equal

STEPS, BATCH, SIDE, ACTIONS, FRACTIONS = 6, 12, 40, 3, 8
GAMMA, MOST_NORM, TEMPERATURE = 0.9, 0.5, 0.3


class Pictures(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
    action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(self, *, seed=None, options=None):
        return np.zeros((SIDE, SIDE), np.uint8), {}

    def step(self, action):
        return np.zeros((SIDE, SIDE), np.uint8), 0.0, False, False, {}


def convolve(x, layer):
    kernel, (rows, columns) = layer["kernel"], x.shape[1:3]
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    places = itertools.product(range(3), repeat=2)
    return (
        sum(x[:, i : i + rows, j : j + columns] @ kernel[i, j] for i, j in places) + layer["bias"]
    )


def power_step(kernel, direction):
    """The next direction, and the estimate of the largest singular value."""
    matrix = kernel.reshape(-1, kernel.shape[-1])
    left = matrix @ direction / jnp.linalg.norm(matrix @ direction)
    right = left @ matrix / jnp.linalg.norm(left @ matrix)
    left, right = jax.lax.stop_gradient((left, right))
    return right, left @ matrix @ right


def encoder(frames, layers, directions):
    x = frames[:, 0, :, :, None] / 255
    for stage in range(3):
        x = convolve(x, layers[f"Convolution_{5 * stage}"])
        x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        for block in 1, 3:
            inner = x
            for name in (f"Convolution_{5 * stage + block + i}" for i in range(2)):
                kernel, direction = layers[name]["kernel"], directions[name]["SpectralNorm_0"]
                kernel /= power_step(kernel, direction["direction"])[1]
                inner = convolve(jnp.maximum(inner, 0), layers[name] | {"kernel": kernel})
            x += inner
    x, halves = jnp.maximum(x, 0), (slice(0, 3), slice(2, 5))  # from 5 x 5 to 2 x 2
    return jnp.concatenate([x[:, i, j].max((1, 2)) for i in halves for j in halves], -1)


def noisy(x, layer):
    inputs, outputs = layer["mean"]["kernel"].shape
    noise = normal(None, (inputs + outputs,), "f4")
    before, after = jnp.split(jnp.sign(noise) * jnp.abs(noise) ** 0.5, [inputs])
    kernel = layer["mean"]["kernel"] + layer["sigma"]["kernel"] * jnp.outer(before, after)
    return x @ kernel + layer["mean"]["bias"] + layer["sigma"]["bias"] * after


def quantiles(params, statistics, frames, fractions):
    """`[batch, fraction, action]`."""
    features = encoder(frames, params["torso"]["layers_0"], statistics["torso"]["layers_0"])
    head = params["head"]
    embedding = head["MLP_0"]["Dense_0"]
    cosines = jnp.cos(np.pi * np.arange(64) * fractions[..., None])
    x = features[:, None] * jnp.maximum(cosines @ embedding["kernel"] + embedding["bias"], 0)
    value, advantage = (
        noisy(jnp.maximum(noisy(x, head[name]["NoisyDense_0"]), 0), head[f"NoisyDense_{i}"])
        for i, name in enumerate(["value", "advantage"])
    )
    return value + advantage - advantage.mean(-1, keepdims=True)


def expected_update(online, target, batch, fractions):
    """The new parameters, the loss, the gradient's norm and each sample's absolute error."""
    frames, action, reward, discount, next_frames = batch
    later = quantiles(target["params"], target["batch_stats"], next_frames, fractions)
    log_pi = jax.nn.log_softmax(later.mean(1) / TEMPERATURE)[:, None]
    soft = (jnp.exp(log_pi) * (later - TEMPERATURE * log_pi)).sum(-1)

    def loss(params):
        now, each = quantiles(params, online["batch_stats"], frames, fractions), np.arange(BATCH)
        log_prob = jax.nn.log_softmax(now.mean(1) / TEMPERATURE)[each, action]
        rewards = reward + 0.9 * jnp.clip(TEMPERATURE * log_prob, -1, 0)
        targets = jax.lax.stop_gradient(rewards[:, None] + discount[:, None] * soft)
        error = targets[:, None, :] - now[each, :, action][:, :, None]
        huber = jnp.where(jnp.abs(error) < 1, error**2 / 2, jnp.abs(error) - 0.5)
        pinball = jnp.abs(fractions[:, :, None] - (error < 0)) * huber
        return pinball.sum(1).mean(), jnp.abs(error).sum(1).mean(1)

    (value, absolute), grads = jax.value_and_grad(loss, has_aux=True)(online["params"])
    norm = sum((x**2).sum() for x in jax.tree.leaves(grads)) ** 0.5

    clipped = jax.tree.map(lambda grad: grad * jnp.minimum(1, MOST_NORM / norm), grads)
    return adam(online["params"], clipped)[0], value, norm, absolute


def test_one_whole_update_is_the_papers(monkeypatch):
    options = rljax.BTR(
        **{"encoder_width": 0.125, "pool_size": 2, "hidden_sizes": (6,), "precision": "float32"},
        **{"gamma": GAMMA, "learning_rate": RATE, "optimizer_epsilon": EPSILON},
        **{"max_grad_norm": MOST_NORM, "munchausen_temperature": TEMPERATURE},
        **{"batch_size": BATCH, "priority_alpha": 0.2, "target_update_period": 2},
    )
    task = Task(EnvFactory(EnvOptions(env=Pictures)).spec, 1, total_steps=100)
    random = np.random.default_rng(0)
    fractions = random.random((BATCH, FRACTIONS), np.float32)
    monkeypatch.setattr(IQNAgent, "draw_fractions", lambda *_: jnp.asarray(fractions))
    monkeypatch.setattr(jax.random, "normal", normal)
    frames = random.integers(256, size=(STEPS, 1, SIDE, SIDE), dtype=np.uint8)
    before, learner, logged, rows, drawn = first_round(options, task, frames)
    online, target, after = before.agent.params, before.agent.target_params, learner.agent
    batch, times = transitions(rows, drawn, GAMMA, n_step=3), drawn.index[:, 0]
    shares = jax.tree.map(jnp.asarray, learner.sampler.tree).get(times)
    with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
        params, loss, norm, absolute = jax.jit(expected_update)(online, target, batch, fractions)

    assert norm > MOST_NORM
    assert_allclose([logged["loss"], logged["grad_norm"]], [loss, norm], rtol=1e-4)
    for time, share in zip(times, shares, strict=True):  # of which any one draw sets the priority
        assert np.isclose(share, absolute[times == time] ** 0.2, rtol=1e-4).any()
    assert_trees_equal(after.params["params"], params, 2e-6)
    assert_trees_equal(after.target_params, target)
    layers, directions = named(online["params"]), named(online["batch_stats"])
    assert len(directions) == 12
    for name, moved in named(after.params["batch_stats"]).items():
        kernel = layers[name.replace("SpectralNorm_0/direction", "kernel")]
        assert_allclose(moved, power_step(kernel, directions[name])[0], atol=1e-5)
