"""One whole round of FlashSAC, against one written here from the paper in plain JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose

import rljax
from rljax.agents import Task
from tests.by_the_paper import EPSILON, RATE, adam, first_round, normal, transitions
from tests.hand_made import spec_of
from tests.harness import assert_trees_equal

BATCH, TAU, ATOMS = 6, 0.3, np.linspace(-3, 3, 7, dtype="f4")


def torso(variables, x, training):
    """The features, and the statistics after the pass."""
    layers, before, after = variables["params"], variables["batch_stats"], {}

    def batch_norm(x, index):
        name = f"BatchNorm_{index}"
        batch = {"mean": x.mean(0), "var": x.var(0)}
        after[name] = {k: 0.99 * before[name][k] + 0.01 * batch[k] for k in batch}
        own = batch if training else before[name]
        x = (x - own["mean"]) / jnp.sqrt(own["var"] + 1e-5)
        return x * layers[name]["scale"] + layers[name]["bias"]

    x = batch_norm(x, 0) @ layers["Dense_0"]["kernel"]
    for block in 1, 3:
        inner = x
        for index in block, block + 1:
            inner = jnp.maximum(batch_norm(inner @ layers[f"Dense_{index}"]["kernel"], index), 0)
        x += inner
    return x / jnp.sqrt((x**2).mean(1, keepdims=True) + 1e-6) * layers["RMSNorm_0"]["scale"], after


def actor(variables, observation, training):
    """The mean and deviation for the first `BATCH` observations, and the new statistics."""
    own = {name: x["torso"]["layers_1"] for name, x in variables.items()}
    features, statistics = torso(own, observation, training)
    head = variables["params"]["head"]["Dense_0"]
    mean, raw = jnp.split((features @ head["kernel"] + head["bias"])[:BATCH], 2, 1)
    return mean, jnp.exp(-10 + 12 * (1 + jnp.tanh(raw)) / 2), statistics


def squashed(mean, std, half):
    """A round draws for both of its batches at once."""
    noise = normal(None, (2 * BATCH, 1), "f4")[half]
    action = jnp.tanh(mean + std * noise)
    density = jnp.exp(-(noise**2) / 2) / (std * np.sqrt(2 * np.pi)) / (1 - action**2)
    return action, jnp.log(density).sum(1)


def critic(variables, observation, action, training):
    """Log-probabilities of the atoms, and the new statistics."""
    own = {name: x["joint"] for name, x in variables.items()}
    features, statistics = torso(own, jnp.concatenate([observation, action], 1), training)
    head = variables["params"]["QHead_0"]["Dense_0"]
    return jax.nn.log_softmax(features @ head["kernel"] + head["bias"]), statistics


def unit_norms(params):
    def rescaled(layer):
        if "kernel" in layer:
            return layer | {"kernel": layer["kernel"] / jnp.linalg.norm(layer["kernel"], axis=0)}
        norm = jnp.linalg.norm(jnp.concatenate(list(layer.values())))
        return {name: x * np.sqrt(len(x)) / norm for name, x in layer.items()}

    def is_layer(x):
        return isinstance(x, dict) and bool(x.keys() & {"kernel", "scale"})

    return jax.tree.map(rescaled, params, is_leaf=is_layer)


def critics_step(params, targets, moments, batch, half):
    """The critics, their targets and Adam's moments after a step, and the loss before it."""
    observation, action, reward, discount, next_observation = (x[half] for x in batch)
    mean, std, _ = actor(params["actor"], next_observation, training=False)
    next_action, log_prob = squashed(mean, std, half)
    both = jnp.concatenate([observation, next_observation]), jnp.concatenate([action, next_action])
    first, second = (jnp.exp(critic(x, *both, training=True)[0][BATCH:]) for x in targets)
    probs = jnp.where((first @ ATOMS < second @ ATOMS)[:, None], first, second)
    soft = ATOMS[None] - jnp.exp(params["temperature"]) * log_prob[:, None]
    points = jnp.clip(reward[:, None] + discount[:, None] * soft, -3, 3)
    wanted = (probs[..., None] * jnp.maximum(1 - jnp.abs(points[..., None] - ATOMS), 0)).sum(1)

    def loss(trained):
        pairs = zip(params["critic"], trained, strict=True)
        outputs = [critic(old | {"params": new}, *both, training=True) for old, new in pairs]
        entropies = [-(wanted * log_probs[:BATCH]).sum(1) for log_probs, _ in outputs]
        return jnp.stack(entropies).mean(), [statistics for _, statistics in outputs]

    trained = [x["params"] for x in params["critic"]]
    (value, statistics), grads = jax.value_and_grad(loss, has_aux=True)(trained)
    trained, moments = adam(trained, grads, moments)
    critics = [
        {"params": unit_norms(own), "batch_stats": {"joint": noted}}
        for own, noted in zip(trained, statistics, strict=True)
    ]
    targets = jax.tree.map(lambda old, new: old + TAU * (new - old), targets, critics)
    return critics, targets, moments, value


def expected_round(params, targets, batch):
    moments, losses, params = None, [], dict(params)
    for half in slice(0, BATCH), slice(BATCH, None):
        params["critic"], targets, moments, value = critics_step(
            params, targets, moments, batch, half
        )
        losses.append(value)
    observation, next_observation = batch[0][BATCH:], batch[4][BATCH:]

    def loss(trained):
        both = jnp.concatenate([observation, next_observation])
        mean, std, noted = actor(params["actor"] | {"params": trained}, both, training=True)
        action, log_prob = squashed(mean, std, slice(BATCH, None))
        q = [jnp.exp(critic(x, observation, action, False)[0]) @ ATOMS for x in params["critic"]]
        return (jnp.exp(params["temperature"]) * log_prob - jnp.minimum(*q)).mean(), (
            log_prob,
            noted,
        )

    grads, (log_prob, noted) = jax.grad(loss, has_aux=True)(params["actor"]["params"])
    trained = unit_norms(adam(params["actor"]["params"], grads)[0])
    params["actor"] = {"params": trained, "batch_stats": {"torso": {"layers_1": noted}}}
    excess = -log_prob.mean() - np.log(2 * np.pi * np.e * 0.15**2) / 2
    params["temperature"], _ = adam(params["temperature"], jnp.exp(params["temperature"]) * excess)
    return params, targets, jnp.stack(losses).mean()


def test_one_whole_round_is_the_papers(monkeypatch):
    options = rljax.FlashSAC(
        **{"hidden_sizes": (3, 3), "critic_hidden_sizes": (4, 4), "batch_size": BATCH},
        **{"num_atoms": 7, "v_min": -3, "v_max": 3, "temperature": 0.2, "tau": TAU},
        **{"learning_rate": RATE, "optimizer_epsilon": EPSILON},
    )
    monkeypatch.setattr(jax.random, "normal", normal)
    random, task = np.random.default_rng(0), Task(spec_of(continuous=True), 1, total_steps=100)
    frames = random.normal(size=(4, 1, 4)).astype(np.float32)
    before, after, logged, rows, drawn = first_round(options, task, frames)
    observation, *rest, next_observation = transitions(rows, drawn, options.gamma, n_step=1)
    batch = observation[:, 0], *rest, next_observation[:, 0]
    with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
        params, targets, loss = jax.jit(expected_round)(
            before.agent.params, before.agent.target_params["critic"], batch
        )

    assert_allclose(logged["loss"], loss, rtol=1e-4)
    assert_trees_equal(after.agent.params, params, 2e-5)
    assert_trees_equal(after.agent.target_params["critic"], targets, 2e-5)
