"""Options that follow a schedule, and resets."""

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax import UsageError
from rljax.agents import Task
from rljax.learning.resets import reset
from rljax.trees import named
from tests.hand_made import Learning, spec_of
from tests.harness import assert_trees_equal, make_trainer, train
from tests.probes import Endless


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("linear(1, 0)", [1, 0.75, 0.5, 0.25, 0]),
        (" Linear( 0,1,5e1 )", [0, 0.5, 1, 1, 1]),
        ("cosine(1, 0)", [1, 0.5 + 0.5**1.5, 0.5, 0.5 - 0.5**1.5, 0]),
        ("exponential(1, 0.0625)", [1, 0.5, 0.25, 0.125, 0.0625]),
        # It begins again at 40. At 80 it does not, with less than a period left.
        ("linear(0, 1, 40, 40)", [0, 0.625, 0.25, 0.875, 1]),
        (optax.linear_schedule(0.5, 1, 50), [0.5, 0.75, 1, 1, 1]),
    ],
)
def test_a_schedule_has_these_values_at_each_quarter_of_a_run(schedule, expected):
    options, task = rljax.DQN(gamma=schedule), Task(spec_of(False), 4, total_steps=100)
    values = [options.hyper(task, np.int32(step), 0, {}).gamma for step in range(0, 101, 25)]
    assert_allclose(values, expected, atol=1e-6)


def test_a_scheduled_rate_is_used_and_not_annealed_too():
    def drift(learning_rate):
        return optax.stateless_with_tree_map(lambda grad, param: 0 * grad + learning_rate)

    rates = {"learning_rate": "linear(1, 0)", "critic_learning_rate": 0.5}
    learning = Learning("ddpg", optimizer=drift, anneal_learning_rate=True, **rates)
    first = learning.state.params
    learning.learn(3)
    moves = jax.tree.map(np.subtract, learning.state.params, first)
    assert_allclose(jax.tree.leaves(moves["actor"])[0], 1 + 0.8 + 0.6, rtol=1e-5)
    assert_allclose(jax.tree.leaves(moves["critic"])[0], 0.5 + 0.4 + 0.3, rtol=1e-5)


@pytest.mark.parametrize("prioritized", [False, True])
def test_n_step_follows_its_schedule(prioritized):
    settings = {"gamma": 0.5, "batch_size": 100, "prioritized": prioritized}
    learning = Learning("dqn", n_step="linear(4, 1, 60)", **settings)
    rows = learning.rows
    for round, n in enumerate([4, 3, 2, 1]):
        batch = learning.choose(round)
        assert batch.gamma.min() == 0.5**n
        for (time, env), reward, later in zip(
            batch.index, batch.reward, batch.next_observation, strict=True
        ):
            steps = np.argmin([*(rows.age[time + 1 : time + 1 + n, env] > 0), False])
            paid = rows.reward[time + 1 : time + 1 + steps, env]
            assert_allclose(reward, paid @ 0.5 ** np.arange(steps), atol=1e-6)
            assert_allclose(later[0], rows.frame[time + steps, env])


def test_schedules_are_logged_stored_resumed_and_evaluated_at_their_end(tmp_path):
    rate, gamma = optax.linear_schedule(1e-3, 0, 400), optax.linear_schedule(0.9, 0.5, 100)
    settings = {"learning_rate": rate, "gamma": gamma, "n_step": "linear(3,1)", "log_every": 4}
    settings |= {"max_episode_steps": 2, "eval_episodes": 1}
    run = train("dqn", Endless, out=tmp_path, **settings)
    (row,) = (row for row in run.metrics if row["step"] == 100)
    assert_allclose([row[name] for name in ("learning_rate", "gamma", "n_step")], [75e-5, 0.5, 2])
    assert run.config["n_step"] == "linear(3, 1)"
    assert run.metrics[-1]["eval_discounted_return"] == 1.5
    assert rljax.load(tmp_path).evaluate(1).discounted_returns == 1.5

    with pytest.raises(UsageError, match="has no name to import"):
        rljax.resume(tmp_path, total_steps=300)
    for other in optax.linear_schedule(1e-3, 0, 500), 1e-3:
        with pytest.raises(UsageError, match="learning_rate"):
            rljax.resume(tmp_path, total_steps=300, learning_rate=other, gamma=gamma)
    run = rljax.resume(tmp_path, total_steps=300, learning_rate=rate, gamma=gamma, progress=False)
    assert_allclose(run.metrics[-1]["learning_rate"], 25e-5, rtol=1e-5)


def test_a_reset_mixes_the_named_layers_and_their_targets_with_fresh_ones():
    learning, key = Learning("sac"), jax.random.key(7)
    learning.learn(2)
    agent, old, layers = learning.agent, learning.state, {"critic": 0.25, "critic/1/joint": 0}
    fresh = jax.jit(agent.init)(None, learning.hyper(), key)
    new = jax.jit(lambda: reset(agent, old, layers, learning.hyper(), key))()
    for field in "params", "target_params":
        before, drawn = named(getattr(old, field)), named(fresh.params)
        for name, x in named(getattr(new, field)).items():
            keep = 0 if "1/params/joint" in name else 0.25 if name.startswith("critic") else 1
            assert_allclose(x, keep * before[name] + (1 - keep) * drawn[name], atol=1e-6)
    assert_trees_equal(new.opt_state, fresh.opt_state)


@pytest.mark.parametrize(("pattern", "reset_parts"), [("*", {"params"}), ("terms", {"terms"})])
def test_terms_are_reset_only_by_name_and_the_scale_of_returns_never(pattern, reset_parts):
    learning = Learning("ppo")
    learning.learn()
    old, hyper = learning.state, learning.hyper()
    new = jax.jit(lambda: reset(learning.agent, old, {pattern: 0}, hyper, jax.random.key(7)))()
    before = named(old.weights)
    changed = [name for name, x in named(new.weights).items() if (x != before[name]).any()]
    assert {name.split("/")[0] for name in changed} == reset_parts
    assert_trees_equal((new.params["moments"], new.own), (old.params["moments"], old.own))


def test_resets_follow_the_end_of_each_period_but_the_last_and_all_differ():
    settings = {"reset_every": 50, "total_steps": 180, "loss": lambda batch: 0 * batch.reward}
    trainer, drawn = make_trainer("dqn", "CartPole-v1", num_seeds=2, **settings), {}
    trainer.start()
    while trainer.steps < 180:
        trainer.advance(1)
        for kernel in jax.tree.leaves(trainer.weights()["params"])[1]:
            drawn.setdefault(kernel.tobytes(), trainer.steps)
    # Steps 52 and 100 end a period, and whatever is logged there still has the trained weights.
    assert list(drawn.values()) == [4, 4, 56, 56, 104, 104]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": "linear(0.9)"}, r"Bad gamma 'linear\(0.9\)': should be as in linear\(START"),
        ({"gamma": "step(1, 0)"}, "also cosine and exponential"),
        ({"gamma": "linear(0.9"}, "put it in quotes"),
        ({"gamma": "linear(nan, 1)"}, "should be as in"),
        ({"gamma": "linear(0.9, 1, 10,500)"}, "_ for thousands"),
        ({"gamma": "linear(0.9, 1, 50, 10)"}, "PERIOD no shorter"),
        ({"gamma": "exponential(1, 0)"}, "above 0"),
        ({"gamma": "linear(0.9, 1.5)"}, "Bad gamma 1.5"),
        ({"learning_rate": lambda step: 1 - step / 100}, "Bad learning_rate -1"),
        ({"learning_rate": lambda step: "fast"}, "should turn a step into one number"),
        ({"n_step": "linear(3, 0)"}, "Bad n_step 0"),
        ({"batch_size": "linear(8, 4)"}, "Bad batch_size"),
        ({"learning_rate": "linear(1, 0)", "anneal_learning_rate": True}, "follows a schedule"),
        ({"reset_every": 101}, "would never reset"),
        ({"reset_layers": {"head": 0}}, "unless reset_every is set"),
        (
            {"reset_every": 50, "reset_layers": {"haed": 0}},
            "'haed'.*layers are head/Dense_0, ",
        ),
    ],
)
def test_a_bad_schedule_or_reset_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        train("dqn", "CartPole-v1", **settings)
