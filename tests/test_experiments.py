"""The ideas in experiments/ run, and do what they say. Random play on CartPole gets 22."""

import runpy
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import rljax
from benchmarks.learning.tasks import Glyph
from experiments import crossq, random_shifts, redq, resets, rnd, spr
from rljax.replay import Transition
from tests.hand_made import Learning
from tests.harness import assert_trees_equal

FOLDER = Path(__file__).parents[1] / "experiments"


def run_script(name):
    return runpy.run_path(str(FOLDER / name), run_name="__main__")


@pytest.mark.parametrize(
    ("name", "lines", "metric"),
    [("feature_penalty.py", 20, "likeness"), ("expected_sarsa.py", 60, "error")],
)
def test_an_idea_is_short_and_learns(name, lines, metric, optimised):
    assert len((FOLDER / name).read_text("utf-8").splitlines()) <= lines
    run = run_script(name)["run"]
    assert np.mean(run.summary["eval_returns"]) > 100
    assert run.metrics[-1][metric] > 0


@pytest.mark.parametrize("idea", [crossq, redq, spr, rnd, random_shifts, resets])
def test_a_published_idea_takes_under_40_lines(idea):
    assert len(Path(idea.__file__).read_text("utf-8").splitlines()) < 40


def test_crossq_learns_without_its_target_networks():
    learning = Learning("sac", **crossq.agent.given(), critic_network_options={"width": 4})
    broken = jax.tree.map(lambda x: np.full_like(x, np.nan), learning.state.target_params)
    learning.learner = learning.learner._replace(
        agent=learning.state._replace(target_params=broken)
    )
    loss = learning.learn(30)["loss"]
    assert loss[-10:].mean() < loss[:10].mean()


def test_redq_moves_all_ten_critics_twenty_times_for_each_step_of_its_actor():
    learning = Learning("sac", **redq.agent.given())
    first = learning.state.params["critic"]
    learning.learn()
    moved = jax.tree.map(lambda a, b: (a != b).any(), first, learning.state.params["critic"])
    assert [all(jax.tree.leaves(critic)) for critic in moved] == [True] * 10
    assert [learning.state.opt_state[part][0].count for part in ("critic", "actor")] == [20, 1]


def test_spr_alone_learns_to_predict_and_shapes_the_torso_but_not_the_head():
    alone = {"loss": lambda batch: 0 * batch.reward, "target_update_period": 1_000}
    learning = Learning("dqn", **spr.agent.given(), **alone, hidden_sizes=[32], batch_size=32)
    first = learning.state.params["params"]
    loss, last = learning.learn(100)["spr_loss"], learning.state.params["params"]
    assert loss[-10:].mean() < loss[:3].mean() / 2
    assert_trees_equal(last["head"], first["head"])
    assert (jax.tree.leaves(last["torso"])[1] != jax.tree.leaves(first["torso"])[1]).any()


def test_rnd_pays_more_for_what_it_has_not_seen():
    def near(batch, key):
        return batch.map_observations(lambda x, key: abs(x), key)

    learning = Learning("dqn", **rnd.agent.given(), transforms=near, hidden_sizes=[16])
    learning.learn(300)
    batch, rows = learning.choose(), learning.rows
    model, (time, env) = learning.agent.model, batch.index.T
    term, params = model.terms.modules["rnd"], learning.state.terms["rnd"].params
    torso = partial(rljax.agents.torso, learning.options, learning.task.spec)
    seen = abs(rows.frame[time + 1, env][:, None])
    old, new = (
        term.apply(params, batch._replace(next_observation=x), torso, method="reward")
        for x in (seen, -seen)
    )
    assert new.mean() > 10 * old.mean()


def test_random_shifts_move_a_whole_stack_alike_and_repeat_its_edges():
    stack = np.arange(2 * 4 * 5).reshape(2, 4, 5)
    stacks = np.tile(stack, (200, 1, 1, 1))
    batch = Transition(stacks, *[None] * 4, stacks, None, None)
    batch = jax.jit(partial(random_shifts.shifted, pad=1))(batch, jax.random.key(0))
    padded = np.pad(stack, [(0, 0), (1, 1), (1, 1)], "edge")
    windows = {str(padded[:, i : i + 4, j : j + 5]) for i in range(3) for j in range(3)}
    assert set(map(str, np.array(batch.observation))) == windows
    assert (batch.observation != batch.next_observation).any()


def test_each_reset_begins_the_fall_of_n_again():
    small = {"hidden_sizes": [4], "batch_size": 2, "learning_starts": 0, "num_envs": 1}
    logs = {"total_steps": 160, "log_every": 1, "eval_episodes": 0, "progress": False}
    run = rljax.train(resets.with_resets(80), Glyph, **small, **logs)
    n = {row["step"]: row["n_step"] for row in run.metrics}
    assert [n[step] for step in (79, 80, 90, 100, 160)] == [3, 10, round(30**0.5), 3, 3]


def test_the_plain_loop_learns():
    assert np.mean(run_script("plain_loop.py")["returns"][-20:]) > 100


def test_the_battery_learns_to_trade_and_each_day_keeps_its_scenario():
    days = run_script("home_battery.py")["run"].episodes[-500:]
    earned, sunshine = zip(
        *((x["episode_return"], x["info"]["sunshine"]) for x in days), strict=True
    )
    assert np.mean(earned) > 1.5  # random play loses about 1
    assert np.corrcoef(earned, sunshine)[0, 1] > 0.3
