"""A run that is cut off goes on as if it had not been, and loses nothing when things go wrong."""

import errno
import json
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import TrainingError, UsageError
from rljax.cli import main
from rljax.run.warm_start import warm_weights
from rljax.storage import checkpoints, snapshot
from rljax.storage.folder import RunFolder
from tests.backends import Device, Rule
from tests.envs.worker_envs import Still, Uneven
from tests.harness import assert_trees_equal, make_trainer, train
from tests.probes import Counting

STORED = Path(__file__).with_name("stored")


class Walk(Rule):
    """Drifts by its action from a random start. The state is its reward, and it ends beyond 1."""

    def __init__(self, continuous=False):
        if continuous:
            self.action_space = spaces.Box(-1, 1, ())

    def begin(self, coin):
        return coin

    def move(self, state, action):
        return state + 0.3 * action - 0.1, state, abs(state) > 1, False

    def tell(self, state):
        return {"state": state}


def cut_at(step, folder):
    """Keeps the folder as a kill at `step` would leave it, with rows after its checkpoint."""

    def cut(progress):
        if progress.step == step:
            shutil.copytree(folder, folder.with_name("cut"))

    return cut


def timeless(rows):
    return [{k: x for k, x in row.items() if "second" not in k} for row in rows]


def everything(folder):
    checkpoint = RunFolder(folder).checkpoints.newest()
    parts = {name.partition("/")[0] for name in checkpoint.record["files"]}
    return {part: checkpoint.read(part) for part in parts}


@pytest.mark.parametrize(
    ("agent", "rule", "settings"),
    [
        (
            "rainbow",
            Walk(),
            {"buffer_size": 60, "frame_stack": 2, "observation_noise": 0.1, "n_step": 2},
        ),
        ("ppo+continuous", Walk(continuous=True), {"eval_every": 80, "eval_episodes": 3}),
        ("tabular-q", Uneven(), {"log_info": ["left"]}),
    ],
    ids=["rainbow", "ppo", "logged info"],
)
def test_on_a_jax_env_a_resumed_run_equals_the_unbroken_one(
    agent, rule, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(snapshot, "PIECE_BYTES", 1_000)  # so that the ring takes several
    env, out = Device(rule), tmp_path / "whole"
    settings = settings | {"num_seeds": 2, "log_every": 24, "checkpoint_every": 100}
    settings |= {"total_steps": 200, "max_episode_steps": 9, "callbacks": [cut_at(168, out)]}
    whole = train(agent, env, out=out, **settings)
    with (tmp_path / "cut" / "metrics.jsonl").open("a") as file:
        file.write('{"step": 1')
    assert rljax.load(tmp_path / "cut").summary["steps"] == 100
    resumed = rljax.resume(tmp_path / "cut", env=env, progress=False)
    assert_trees_equal(everything(tmp_path / "cut"), everything(out))
    assert timeless(resumed.metrics) == timeless(whole.metrics)
    assert resumed.episodes == whole.episodes == rljax.load(resumed.path).episodes
    assert bool(whole.episodes) == ("log_info" in settings)
    lines = (resumed.path / "metrics.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == resumed.metrics
    assert [start["step"] for start in resumed.summary["provenance"]] == [0, 100]


def test_a_full_ring_is_kept_and_grown_and_its_seam_is_no_transition(tmp_path):
    states = []

    def keep(progress):
        states.append(jax.tree.map(np.array, (progress.state.ring, progress.state.sampler)))

    settings = {"num_envs": 2, "prioritized": True, "buffer_size": 600, "callbacks": [keep]}
    train("dqn", Counting, out=tmp_path, total_steps=12, log_every=12, **settings)
    run = rljax.resume(tmp_path, total_steps=600, log_every=2, callbacks=[keep], progress=False)
    (full, _), (after, priorities) = states[:2]
    assert (full.count, full.rows.age.shape, after.count, after.rows.age.shape[1]) == (
        6,
        (1, 6, 2),
        7,
        300,
    )
    assert_trees_equal(jax.tree.map(lambda x: x[:, :6], after.rows), full.rows)
    assert after.rows.age[0, :7, 0].tolist() == [0, 1, 2, 3, 0, 1, 0]
    leaves, *_, root = priorities.tree.levels
    assert (leaves.ravel()[:14:2] > 0).tolist() == [True, True, True, False, True, False, False]
    assert_allclose(root.sum(), leaves.sum())
    assert {row["episode_return"] for row in run.metrics if row["episodes"]} == {1 + 2 + 3}
    assert (run.summary["steps"], run.config["total_steps"]) == (600, 600)
    assert after.rows.frame[0, 6, 0, 1] != after.rows.frame[0, 0, 0, 1], "episodes are fresh"


class Fading(Still):
    """Pays 500 for each episode in the first run, and nothing after it. Notes the actions."""

    pay, actions = 500.0, []

    def move(self, action):
        self.actions.append(action)
        return self.start(), self.pay, True, False


@pytest.mark.parametrize("evaluation", [{}, {"eval_every": 400, "eval_episodes": 2}], ids=str)
def test_a_resumed_run_keeps_its_schedule_and_its_best(evaluation, tmp_path, monkeypatch):
    settings = {"epsilon_steps": 100, "epsilon_end": 0}
    first = train("tabular-q", Fading, out=tmp_path, total_steps=400, **settings, **evaluation)
    assert (first.summary["best_returns"], first.summary["best_steps"]) == ([500], [400])
    monkeypatch.setattr(Fading, "pay", 0.0)
    flags = ["--total-steps", "8e2", "--log-every", "40", "--same-code"]
    assert main(["resume", str(tmp_path), *flags]) == 0
    run = rljax.load(tmp_path)
    assert (run.summary["best_returns"], run.summary["updates"]) == ([500], 800 // 4 - 1)
    assert_trees_equal(run.best_weights, first.weights)
    assert run.policy(which="best").value([0]) != run.policy().value([0])
    steps = [row["step"] for row in run.metrics]
    assert steps == sorted(set(steps))


def test_epsilon_goes_on_from_where_it_was(tmp_path):
    Fading.actions.clear()
    train("tabular-q", Fading, epsilon_steps=100, epsilon_end=0, out=tmp_path)
    assert set(Fading.actions[-30:]) != {0, 1} == set(Fading.actions)
    Fading.actions.clear()
    rljax.resume(tmp_path, total_steps=400, progress=False)
    assert len(Fading.actions) > 90
    assert len(set(Fading.actions[9:])) == 1  # after the trial of the env


@pytest.fixture
def stored(tmp_path):
    """A run of format 1, stopped at step 120 of 200, with a checkpoint at 80 too."""
    return Path(shutil.copytree(STORED / "format-1", tmp_path / "run"))


def contents(folder):
    return {x: x.read_bytes() for x in folder.rglob("*") if x.is_file() and x.name != ".lock"}


def test_a_stored_run_opens_whole_and_goes_on(stored, capsys):
    run, expected = rljax.load(stored), json.loads((STORED / "format-1.json").read_text())
    assert (run.summary["steps"], len(run.metrics), run.config["agent"]) == (120, 6, "dqn")
    for which in "last", "best":
        assert_allclose(run.policy(1, which).value(expected["observations"]), expected[which], 1e-4)
    assert main(["resume", str(stored)]) == 0
    assert "Resuming at step 120" in capsys.readouterr().out
    assert sorted(path.name for path in (stored / "checkpoints").iterdir()) == ["160", "200"]
    finished = contents(stored)
    (stored / "summary.json").unlink()
    assert rljax.resume(stored).metrics[:6] == run.metrics
    assert "has finished" in capsys.readouterr().out
    assert (stored / "summary.json").read_bytes() == finished[stored / "summary.json"]


def flip_a_byte(part):
    largest = max((x for x in part.rglob("*") if x.is_file()), key=lambda x: x.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 1
    largest.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: flip_a_byte(path / "weights"),
        lambda path: shutil.rmtree(path / "weights"),
        lambda path: (path / "checkpoint.json").write_text(""),
    ],
)
def test_load_falls_back_from_a_damaged_checkpoint(damage, stored):
    damage(stored / "checkpoints" / "120")
    with pytest.warns(RuntimeWarning, match=r"120 is damaged.*Using .*80 instead"):
        assert rljax.load(stored).metrics[-1]["step"] == 80


def test_resume_falls_back_from_a_damaged_replay_and_keeps_it(stored, capsys):
    flip_a_byte(stored / "checkpoints" / "120" / "replay-0")
    assert main(["resume", str(stored), "--checkpoint-every", "200"]) == 0
    output, errors = capsys.readouterr()
    assert ("Resuming at step 80" in output, "120 is damaged" in errors) == (True, True)
    assert [row["step"] for row in rljax.load(stored).metrics[::2]] == [40, 80, 120, 160, 200]
    assert (stored / "checkpoints" / "damaged-1-120").is_dir()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (
            lambda x: edit(x / "config.yaml", "gamma: 0.995", "gamma: 0.5"),
            [],
            "gamma 0.5, but the run was made with 0.995",
        ),
        (
            lambda x: edit(x / "checkpoints/120/checkpoint.json", '"format": 1', '"format": 99'),
            [],
            "has format 99",
        ),
        (
            lambda x: [flip_a_byte(y / "state") for y in (x / "checkpoints").iterdir()],
            [],
            "No earlier one is sound",
        ),
        (lambda x: shutil.rmtree(x / "checkpoints"), [], "are gone"),
        (lambda x: (x / "config.yaml").unlink(), [], "holds no run"),
        (None, ["--total-steps", "150"], "only be raised"),
        (None, ["--gamma", "0.5"], "no option --gamma"),
    ],
)
def test_what_cannot_be_resumed_is_refused_and_left_as_it_was(
    spoil, flags, message, stored, capsys
):
    if spoil:
        spoil(stored)
    before = contents(stored)
    assert main(["resume", str(stored), *flags]) == 2
    assert message in capsys.readouterr().err
    assert contents(stored) == before


def test_only_one_process_trains_in_a_folder(stored):
    with RunFolder(stored).locked(), pytest.raises(UsageError, match="Another process is training"):
        rljax.resume(stored)


def test_a_full_disk_is_named_and_costs_no_checkpoint(stored, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(stored / "checkpoints")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "sync", full)
        with pytest.raises(TrainingError, match=r"No space left.*at step 120 is whole") as caught:
            rljax.resume(stored, progress=False)
    assert caught.value.run.summary["steps"] == 160
    assert contents(stored / "checkpoints") == before


def test_a_run_killed_before_its_first_checkpoint_begins_again(stored):
    shutil.rmtree(stored / "checkpoints")
    (stored / "summary.json").unlink()
    run = rljax.resume(stored, checkpoint_every=None, progress=False)
    assert [row["step"] for row in run.metrics[::2]] == [40, 80, 120, 160, 200]


@pytest.mark.parametrize("agent", ["dqn", "td3", "sac", "ppo"])
def test_a_warm_start_begins_with_the_weights_in_every_copy(agent):
    env = "Pendulum-v1" if agent in ("td3", "sac") else "CartPole-v1"
    trainer = make_trainer(agent, env, num_seeds=2, normalize_observations=True)
    random = np.random.default_rng(0)
    expected = jax.tree.map(
        lambda like: random.uniform(1, 9, like.shape).astype(like.dtype), trainer.shapes.weights
    )
    trainer.start(expected)
    state = trainer.state.agent
    assert_trees_equal(trainer.weights(), expected)
    if agent != "ppo":
        target = state.target_params["critic"] if agent == "sac" else state.target_params
        assert_trees_equal(
            target, expected["params"]["critic"] if agent == "sac" else expected["params"]
        )
    assert not any(np.any(x) for x in jax.tree.leaves(state.opt_state))


def test_a_warm_start_takes_the_old_seeds_in_turn():
    old = train("dqn", "CartPole-v1", num_seeds=2, normalize_observations=True, total_steps=40)
    new = make_trainer(
        "dqn", "CartPole-v1", num_seeds=3, normalize_observations=True, warm_start=old
    )
    expected = jax.tree.map(lambda x: x[[0, 1, 0]], old.weights)
    assert_trees_equal(warm_weights(new.run, new.shapes.weights), expected)


def test_after_a_warm_start_the_first_actions_are_the_loaded_policys(stored):
    rows = []
    settings = {"hidden_sizes": [8], "epsilon_end": 0, "learning_starts": 1_000, "log_every": 200}
    keep = [lambda progress: rows.append(jax.tree.map(np.array, progress.state.ring.rows))]
    run = train(
        "dqn", "CartPole-v1", warm_start=stored, warm_start_from="best", callbacks=keep, **settings
    )
    expected = rljax.load(stored).policy(0, "best")(rows[0].frame.reshape(-1, 4))
    assert_array_equal(rows[0].action.ravel(), expected)
    assert (run.config["warm_start"], run.config["epsilon_start"]) == (str(stored), 0)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("Acrobot-v1", {}, r"has shape \(3,\), not \(4,\)"),
        ("CartPole-v1", {"hidden_sizes": [8, 8]}, "it lacks params/params/torso"),
        ("CartPole-v1", {"layer_norm": False}, "it also has .*LayerNorm"),
    ],
)
def test_weights_of_the_wrong_shape_are_refused(env, settings, message, stored, tmp_path):
    with pytest.raises(UsageError, match=message):
        train(
            "dqn", env, warm_start=stored, out=tmp_path / "new", **{"hidden_sizes": [8]} | settings
        )
    assert not (tmp_path / "new").exists()
