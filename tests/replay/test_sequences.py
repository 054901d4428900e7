from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax.agents import Observed, Term
from rljax.replay import Plan, Recalled
from tests.hand_made import ENVS, Learning
from tests.harness import train
from tests.probes import A, B, Probe

MEMORY = {"recurrent": "lstm", "memory_size": 3, "sequence_length": 4}


def stepwise(learning):
    """A function that gives the values after acting through rows, from the memory at the first."""
    agent, rows = learning.agent, learning.rows

    @jax.jit
    def step(memory, frame, first):
        observed = Observed(frame[None, None], first[None], memory[None])
        choice = agent.greedy(learning.state.params, observed)
        return choice.carry[0], choice.value[0]

    def value(start, stop, env):
        memory = rows.extras["memory"][start, env]
        for time in range(start, stop + 1):
            memory, found = step(memory, rows.frame[time, env], rows.age[time, env] == 0)
        return found

    return value


def best_values(learning, observation):
    network = learning.agent.model.online(learning.state.params)
    return jax.jit(lambda x: learning.agent.q_values(network, x).max(1))(observation)


@pytest.mark.parametrize("agent", ["dqn", "iqn"])
def test_replayed_values_are_those_of_acting_from_the_stored_memory(agent):
    learning = Learning(agent, **MEMORY, burn_in=2, n_step=2, batch_size=32, updates_per_round=1)
    batch, value, rows = learning.choose(), stepwise(learning), learning.rows
    now, later = (best_values(learning, x) for x in (batch.observation, batch.next_observation))
    assert 0 < batch.weight.sum() < 32
    for i in np.flatnonzero(batch.weight):
        time, env = batch.index[i]
        start, steps = time - i % 4 - 2, 1 if rows.age[time + 2, env] == 0 else 2
        assert batch.action[i] == rows.action[time, env]
        assert_allclose(batch.gamma[i], 0.99**steps, 1e-6)
        assert_allclose(now[i], value(start, time, env), atol=1e-5)
        assert_allclose(later[i], value(start, time + steps, env), atol=1e-5)


def test_so_are_those_of_pqns_minibatches():
    learning = Learning("pqn", **MEMORY | {"sequence_length": 2}, overlap=False)
    sampler, hyper, key = learning.agent.sampler, learning.hyper(1), jax.random.key(0)
    order = sampler.choose(None, learning.ring, None, hyper, key)[1]
    times = jnp.broadcast_to(jnp.arange(4, 8)[:, None], (4, ENVS))
    batch, own = jax.jit(lambda: sampler.read(learning.ring, Plan(order, times), 0, hyper, key))()
    found, value = best_values(learning, batch.observation), stepwise(learning)
    assert_allclose(own, batch.index[:, 0])
    for i in np.flatnonzero(batch.weight):
        time, env = batch.index[i].tolist()
        assert_allclose(found[i], value(time - i % 2, time, env), atol=1e-5)


def test_gradients_reach_the_sequence_but_not_its_burn_in():
    learning = Learning("dqn", **MEMORY, burn_in=2, activation="tanh")
    steps = np.random.default_rng(0).normal(size=(1, 6, 1, 4)).astype(np.float32)
    last = Recalled(jnp.ones((1, 6)), steps, np.zeros((1, 6), bool), np.array([[5]]), burn_in=2)

    def value(steps):
        return best_values(learning, replace(last, steps=steps))[0]

    assert (abs(jax.grad(value)(steps)).sum((0, 2, 3)) > 0).tolist() == [False] * 2 + [True] * 4
    assert value(steps) != value(np.concatenate([0 * steps[:, :2], steps[:, 2:]], 1))


def test_a_sequences_priority_mixes_its_largest_and_mean_errors():
    learning = Learning("dqn", **MEMORY, burn_in=1, prioritized=True, priority_alpha=1)
    batch, sampler = learning.choose(), learning.agent.sampler
    errors = jnp.tile(jnp.array([1.0, 2.0, 3.0, 10.0]), 2)[None]
    scored = sampler.scored(
        learning.learner.sampler,
        learning.ring,
        jax.device_put(Plan(batch, None)),
        errors,
        learning.hyper(),
    )
    for first in 0, 4:
        real = np.flatnonzero(batch.weight[first : first + 4])
        time, env = batch.index[first + real[0]]
        own, start = np.array(errors[0])[real], time - real[0] - 1
        share = scored.tree.get(jnp.array([start * ENVS + env]))
        assert_allclose(share, 0.9 * own.max() + 0.1 * own.mean(), 1e-5)


class Cue(Probe):
    """Shows A or B, then nothing. The fourth action is paid 1 if it names what was shown."""

    def start(self):
        self.cue = self.np_random.integers(2)
        return (A, B)[self.cue]

    def move(self, action):
        return 0 * A, float(self.time == 4 and action == self.cue), self.time == 4, False


@pytest.mark.usefixtures("optimised")
@pytest.mark.parametrize("agent", ["dqn", "rainbow", "pqn"])
def test_an_agent_learns_to_remember_a_cue_and_so_does_its_policy_file(agent, tmp_path):
    settings = {"recurrent": "gru", "memory_size": 16, "sequence_length": 8, "learning_rate": 5e-3}
    settings |= {"rollout_steps": 16, "epsilon_steps": 2_000} if agent == "pqn" else {"burn_in": 2}
    settings |= {"total_steps": 8_000} if agent == "pqn" else {"total_steps": 2_000}
    settings |= {} if agent == "pqn" else {"batch_size": 64, "steps_per_update": 2}
    run = train(agent, Cue, out=tmp_path, eval_episodes=20, **settings)
    assert run.summary["eval_returns"] == [1]
    policy = rljax.load_policy(tmp_path / "policy.rljax")
    state = None
    for shown in np.stack([A, B]), *np.zeros((3, 2, 2), np.float32):
        actions, state = policy.step(shown, state)
    assert actions.tolist() == [0, 1]


class Peeking(Term):
    def __call__(self, batch, online):
        return online(batch.observation).sum(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sequence_length": 5}, "sequence_length 5 should divide the 32 transitions"),
        ({"terms": [Peeking()]}, "asks for the agent's networks"),
        ({"buffer_size": 40}, "cannot hold a transition"),
    ],
)
def test_what_does_not_go_with_memory_is_refused(settings, message):
    with pytest.raises(rljax.UsageError, match=message):
        train("dqn", Cue, recurrent="gru", **settings)
