"""What the tests share that write an agent's whole update again in plain JAX."""

import jax
import jax.numpy as jnp
import numpy as np

from rljax.loop.rounds import Learner, learn
from rljax.replay import Ring, Row

RATE, EPSILON = 0.01, 0.01


def normal(key, shape, dtype):
    """In place of `jax.random.normal`: draws that a test can know from their shape."""
    return jnp.asarray(np.random.default_rng(shape).normal(size=shape), dtype)


def adam(params, grads, moments=None):
    """The parameters after a step, and the moments."""
    count, mean, square = moments or (0, *[jax.tree.map(jnp.zeros_like, grads)] * 2)
    mean = jax.tree.map(lambda old, grad: 0.9 * old + 0.1 * grad, mean, grads)
    square = jax.tree.map(lambda old, grad: 0.999 * old + 0.001 * grad**2, square, grads)
    count += 1

    def step(x, mean, square):
        spread = jnp.sqrt(square / (1 - 0.999**count))
        return x - RATE * mean / (1 - 0.9**count) / (spread + EPSILON)

    return jax.tree.map(step, params, mean, square), (count, mean, square)


def first_round(options, task, frames):
    """An agent's first round, on one episode that shows these `frames` and then terminates.

    Its weights are shaken first, so that none is zero and the targets differ. Returns the learner
    before and after, what was logged, the rows, and the batch that was drawn.
    """
    agent, random, steps = options.build(task), np.random.default_rng(0), len(frames)
    hyper, key = options.hyper(task, jnp.int32(0), jnp.int32(0), {}), jax.random.key(1)
    state = jax.device_get(jax.jit(lambda: agent.init(None, hyper, jax.random.key(0)))())
    params, target_params = jax.tree.map(
        lambda x: x + np.float32(random.normal(0, 0.05, x.shape)),
        (state.params, state.target_params),
    )
    if hasattr(actions := task.spec.actions, "count"):
        action = random.integers(actions.count, size=(steps, 1), dtype=np.int32)
    else:
        action = np.float32(random.uniform(-1, 1, (steps, 1, actions.size)))
    age = np.arange(steps, dtype=np.int32)[:, None]
    rows = Row(frames, age, np.float32(random.normal(size=(steps, 1))), age == steps - 1, action)

    def add(both, row):
        ring = both[0].add(row)
        return (ring, agent.sampler.stored(both[1], ring)), None

    def one_round():
        ring = Ring.empty(jax.tree.map(lambda x: x[0], rows), steps)
        (ring, own), _ = jax.lax.scan(add, (ring, agent.sampler.init(ring)), rows)
        before = Learner(state._replace(params=params, target_params=target_params), own)
        choosing = jax.random.split(key, 5 + 2 * agent.sampler.cadence.updates)[0]
        batch, _ = agent.sampler.choose(own, ring, None, hyper, choosing)
        after, report = learn(agent, before, ring, hyper, key)
        return before, after, report.vital, batch

    before, after, logged, batch = jax.device_get(jax.jit(one_round)())
    return before, after, logged, rows, batch


def transitions(rows, batch, gamma, n_step):
    """From the rows alone, the observations, actions, returns, discounts and next observations."""
    times = batch.index[:, 0]
    returns = sum(gamma**k * rows.reward[times + k + 1, 0] for k in range(n_step))
    discount = np.where(rows.terminated[times + n_step, 0], 0, gamma**n_step)
    assert 0 < np.count_nonzero(discount) < len(times)
    return rows.frame[times], rows.action[times, 0], returns, discount, rows.frame[times + n_step]
