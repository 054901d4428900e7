"""What holds for every agent, on every back end to which it applies."""

from collections import Counter
from itertools import cycle

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rljax.agents import AGENTS
from rljax.replay import Ring
from tests.harness import (
    SMALL,
    assert_trees_equal,
    control_env,
    every_network,
    make_trainer,
    probe,
    run_loop,
    train,
)
from tests.probes import Counting, TwoStarts

BACKENDS = "envpool", "envpool-callback", "gymnasium"
# The loop and the samplers do all reading, so one agent stands for each way of reading.
each_sampler = pytest.mark.parametrize("agent", ["rainbow", "td3", "pqn", "ppo+continuous"])
# Back ends differ only in the loop, so each family of agents takes one of them in turn.
each_family_and_backend = pytest.mark.parametrize(
    ("agent", "backend"), list(zip(["dqn", "sac", "ppo", "tabular-q"], cycle(BACKENDS)))
)


@pytest.fixture
def spy(agent, monkeypatch):
    """What the agent acted on, by step, and each `(time, env, stacks)` read from the ring."""
    acted, read = {}, []
    kind = AGENTS[agent.partition("+")[0]]
    build, observation = kind.build, Ring.observation

    def spied_build(options, task):
        built = build(options, task)

        act = built.act

        def spied_act(params, observed, hyper, key):
            choice = act(params, observed, hyper, key)
            seen = hyper.step, observed.observation, choice.action
            jax.debug.callback(lambda step, *seen: acted.update({int(step): seen}), *seen)
            return choice

        built.act = spied_act
        return built

    def spied_observation(ring, time, env):
        stacks = observation(ring, time, env)
        jax.debug.callback(lambda *batch: read.append(jax.device_get(batch)), time, env, stacks)
        return stacks

    monkeypatch.setattr(kind, "build", spied_build)
    monkeypatch.setattr(Ring, "observation", spied_observation)
    return acted, read


@each_sampler
def test_every_stack_learned_from_is_the_one_that_was_acted_on(agent, spy):
    settings = {"num_envs": 2, "frame_stack": 4, "normalize_observations": False}
    replay = {} if "rollout_steps" in SMALL[agent] else {"buffer_size": 20, "n_step": 3}
    run_loop(agent, probe(agent, Counting), total_steps=100, **settings, **replay)
    acted, read = spy
    counts = [np.asarray(acted[2 * time][0])[0, :, 0].tolist() for time in range(6)]
    assert counts == [[1] * 4, [1, 1, 1, 2], [1, 1, 2, 3], [1, 2, 3, 4], [5] * 4, [5, 5, 5, 6]]
    assert max(time.max() for time, _, _ in read) > 40, "the ring should have wrapped"
    for times, envs, stacks in read:
        expected = [np.asarray(acted[2 * t][0])[env] for t, env in zip(times, envs, strict=True)]
        assert_array_equal(stacks, expected)


@pytest.mark.parametrize("agent", ["dqn", "pqn"])
def test_atari_stacks_learned_from_are_the_ones_acted_on_across_lost_lives(agent, spy):
    replay = {"buffer_size": 60, "n_step": 3, "batch_size": 4, "steps_per_update": 4}
    settings = replay if agent == "dqn" else {"num_epochs": 1}
    _, ended = run_loop(agent, "Breakout-v5", num_envs=2, total_steps=200, **settings)
    acted, read = spy
    refills = sum((np.ptp(stacks, axis=1) == 0).all((1, 2)).sum() for stacks, _ in acted.values())
    assert refills > 2 + np.count_nonzero(ended.lengths), "lives should have been lost"
    assert read
    for times, envs, stacks in read:
        expected = [np.asarray(acted[2 * t][0])[env] for t, env in zip(times, envs, strict=True)]
        assert_array_equal(stacks, expected)


@pytest.mark.parametrize("agent", ["rainbow", "btr", "pqn+overlap", "td3", "ppo"])
def test_updates_and_envs_each_get_fresh_randomness(agent, spy):
    settings = {"rollout_steps": 16} if "rollout_steps" in SMALL[agent] else {}
    trainer, _ = run_loop(agent, control_env(agent), total_steps=256, **settings)
    acted, read = spy
    # The envs of a batch do not depend on how full the ring is, so a reused key would repeat them.
    batches = {env.tobytes() for _, env, _ in read}
    assert len(batches) == (trainer.updates if settings else trainer.rounds) >= 16
    actions = np.array([action for _, action in acted.values()])
    assert len({actions[:, env].tobytes() for env in range(4)}) == 4
    assert len({step.tobytes() for step in actions}) > 8


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_episode_is_longer_than_the_time_limit(backend):
    settings = {"max_episode_steps": 5, "log_every": 4, "eval_episodes": 3}
    run = train("tabular-q", "CliffWalking-v1", backend=backend, **settings)
    # Its goal is 13 steps away.
    assert {row["episode_length"] for row in run.metrics if row["episodes"]} == {5}
    assert run.summary["evaluation"][0]["eval_length"] == 5


@each_family_and_backend
def test_a_seed_repeats_bit_for_bit_matches_itself_in_a_group_and_shares_no_start(agent, backend):
    def state(**seeds):
        settings = {"backend": backend, "total_steps": 60, "max_episode_steps": 3}
        trainer, _ = run_loop(agent, control_env(agent), **settings, **seeds)
        assert trainer.rounds
        return jax.device_get((trainer.state.agent, trainer.state.ring.rows))

    first, again, (group, rows) = state(seed=5), state(seed=5), state(seed=4, num_seeds=2)
    assert_trees_equal(again, first)
    assert_trees_equal(jax.tree.map(lambda x: x[1:], group.params), first[0].params, 1e-3)
    if agent == "tabular-q":  # whose env has few starts
        assert (rows.frame[0] != rows.frame[1]).any()
    else:
        starts = {frame.tobytes() for frame in rows.frame[rows.first]}
        assert len(starts) == rows.first.sum() >= 8


@pytest.mark.parametrize("agent", ["pqn", "ppo", "ppo+continuous"])
def test_minibatches_of_one_sample_or_of_none_give_finite_losses(agent):
    size = SMALL[agent].get("sequence_length", 1)
    settings = {"num_envs": 1, "rollout_steps": 2, "num_minibatches": 2 // size, "total_steps": 40}
    run = train(agent, probe(agent, TwoStarts), log_every=40, **settings)
    assert np.isfinite([run.metrics[-1]["loss"], run.metrics[-1]["grad_norm"]]).all()


def test_logged_returns_restart_after_a_truncation():
    run = train("dqn", Counting)
    assert {row["episode_return"] for row in run.metrics if row["episodes"]} == {1 + 2 + 3}
    # 50 rows of each of 4 envs, in episodes of 4 rows
    assert sum(row["episodes"] for row in run.metrics) == 4 * 12


@every_network
def test_three_hidden_sizes_give_three_layers(agent):
    trainer = make_trainer(agent, control_env(agent), hidden_sizes=(21, 22, 23))
    shapes = Counter(p.shape[1:] for p in jax.tree.leaves(trainer.shapes.agent.params))
    if agent == "flashsac":  # whose blocks are twice as wide inside, in each of three networks
        assert shapes[21, 22] == shapes[22, 44] == shapes[46, 23] == 3
        return
    torsos = {
        "dqn": 1,
        "c51": 1,
        "qrdqn": 1,
        "iqn": 1,
        "pqn": 1,
        "pqn+overlap": 1,
        "td3": 3,
        "sac": 3,
        "drqv2": 3,
    }
    assert shapes[21, 22] == torsos.get(agent, 2)  # a noisy layer has two
    assert shapes[22, 23] == shapes[21, 22] * (2 if agent == "btr" else 1)  # which has two streams


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        *(
            (agent, control_env(agent))
            for agent in SMALL
            if agent not in ("ddpg", "reinforce", "a2c")
        ),
        *((agent, "Pong-v5") for agent in ("rainbow", "btr", "pqn+overlap", "ppo")),
    ],
)
def test_acting_and_learning_lower_for_accelerators(agent, env):
    settings = {} if agent == "tabular-q" else {"precision": "bfloat16"}
    if "batch_size" in SMALL[agent]:
        settings["buffer_size"] = 1_000
    trainer = make_trainer(agent, env, num_seeds=2, **settings)
    loop = trainer.loop
    traced = jax.jit(lambda state: (loop.act(state), loop.learn(state))).trace(trainer.shapes)
    for platform in "tpu", "cuda":
        text = traced.lower(lowering_platforms=(platform,)).as_text()
        assert "gather" in text if agent == "tabular-q" else "dot_general" in text
        assert "callback" not in text
