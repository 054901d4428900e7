"""What holds for every agent, on every back end to which it applies."""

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
    each_algorithm,
    every_agent,
    every_backend,
    make_trainer,
    probe,
    run_loop,
    train,
)
from tests.probes import Counting


@pytest.fixture
def spy(agent, monkeypatch):
    """What the agent acted on, by step, and each `(time, env, stacks)` read from the ring."""
    acted, read = {}, []
    kind = AGENTS[SMALL[agent][0]]
    build, observation = kind.build, Ring.observation

    def spied_build(options, task):
        built = build(options, task)

        def act(state, stacks, first, step, key):
            result = built.act(state, stacks, first, step, key)
            jax.debug.callback(
                lambda step, *seen: acted.update({int(step): seen}), step, stacks, result[1]
            )
            return result

        return built._replace(act=act)

    def spied_observation(ring, time, env):
        stacks = observation(ring, time, env)
        jax.debug.callback(lambda *batch: read.append(jax.device_get(batch)), time, env, stacks)
        return stacks

    monkeypatch.setattr(kind, "build", spied_build)
    monkeypatch.setattr(Ring, "observation", spied_observation)
    return acted, read


@every_agent
def test_every_stack_learned_from_is_the_one_that_was_acted_on(agent, spy):
    replay = {} if agent.startswith("pqn") else {"buffer_size": 20, "n_step": 3}
    run_loop(agent, probe(agent, Counting), num_envs=2, frame_stack=4, total_steps=100, **replay)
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


@every_agent
def test_updates_and_envs_each_get_fresh_randomness(agent, spy):
    settings = {"rollout_steps": 16} if agent.startswith("pqn") else {}
    run_loop(agent, control_env(agent), total_steps=256, **settings)
    acted, read = spy
    # The envs of a batch do not depend on how full the ring is, so a reused key would repeat them.
    # Each batch is read twice: its observations and its next observations.
    batches = {env.tobytes() for _, env, _ in read}
    assert len(batches) == len(read) / 2 >= 16
    actions = np.array([action for _, action in acted.values()])
    assert len({actions[:, env].tobytes() for env in range(4)}) == 4
    assert len({step.tobytes() for step in actions}) > 8


@each_algorithm
@every_backend
def test_no_episode_is_longer_than_the_time_limit(agent, backend):
    run = train(
        agent,
        control_env(agent),
        backend=backend,
        max_episode_steps=7,
        log_every=4,
        eval_episodes=3,
    )
    # Even the worst policy keeps the pole up for 8 steps.
    assert {row["episode_length"] for row in run.metrics if row["episodes"]} == {7}
    assert run.summary["evaluation"][0]["eval_length"] == 7


@each_algorithm
@every_backend
def test_a_seed_repeats_bit_for_bit_and_shares_no_start_with_the_next(agent, backend):
    def state(seed):
        settings = {"rollout_steps": 48} if agent == "pqn" else {}
        trainer, _ = run_loop(
            agent,
            control_env(agent),
            backend=backend,
            seed=seed,
            total_steps=196,
            max_episode_steps=9,
            **settings,
        )
        assert trainer.rounds
        return jax.device_get((trainer.state.agent, trainer.state.ring.rows))

    def starts(rows):
        return {frame.tobytes() for frame in rows.frame[rows.first]}

    first, again, other = state(0), state(0), state(1)
    assert_trees_equal(again, first)
    assert len(starts(first[1])) == first[1].first.sum() >= 16
    assert not starts(first[1]) & starts(other[1])


@each_algorithm
def test_a_seed_in_a_group_matches_that_seed_alone(agent):
    group = train(agent, control_env(agent), seed=4, num_seeds=3, total_steps=60)
    alone = train(agent, control_env(agent), seed=5, total_steps=60)
    assert_trees_equal(jax.tree.map(lambda x: x[1:2], group.params), alone.params, 1e-3)


@each_algorithm
def test_logged_returns_restart_after_a_truncation(agent):
    run = train(agent, probe(agent, Counting))
    assert {row["episode_return"] for row in run.metrics if row["episodes"]} == {1 + 2 + 3}
    # 50 rows of each of 4 envs, in episodes of 4 rows
    assert sum(row["episodes"] for row in run.metrics) == 4 * 12


@each_algorithm
def test_three_hidden_sizes_give_three_layers(agent):
    trainer = make_trainer(agent, control_env(agent), hidden_sizes=(11, 12, 13))
    params = trainer.shapes.agent.params
    for network in params.values() if agent == "ddpg" else [params]:
        widths = sorted(p.shape[-1] for p in jax.tree.leaves(network) if p.ndim == 3)
        assert widths[1:] == [11, 12, 13]


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
@pytest.mark.parametrize(
    ("agent", "env"),
    [
        *((agent, control_env(agent)) for agent in SMALL),
        ("dqn", "Pong-v5"),
        ("pqn-overlap", "Pong-v5"),
    ],
)
def test_acting_and_learning_lower_for_accelerators(agent, env, platform):
    settings = {"buffer_size": 1_000} if agent == "dqn" else {}
    trainer = make_trainer(agent, env, num_seeds=2, precision="bfloat16", **settings)
    for step in trainer.loop.act, trainer.loop.learn:
        lowered = jax.jit(step).trace(trainer.shapes).lower(lowering_platforms=(platform,))
        assert "dot_general" in lowered.as_text()
        assert "callback" not in lowered.as_text()
