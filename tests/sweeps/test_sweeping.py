"""Trials run, share programs, fail alone, and go on where they were."""

import runpy
import shutil

import pytest

import rljax
from rljax import UsageError, memory
from rljax.cli import main
from rljax.run import launch
from tests.backends import Device
from tests.envs.worker_envs import Fragile, Uneven
from tests.harness import SMALL, assert_trees_equal
from tests.run.test_resume import timeless

TINY = {"agent": "dqn", "hidden_sizes": [8], "num_envs": 2, "total_steps": 80, "log_every": 40}
TINY |= SMALL["dqn"] | {"eval_episodes": 2, "max_episode_steps": 9, "name": "s"}


@pytest.fixture
def programs(monkeypatch):
    """The number of seeds in each program that is started."""
    found, start = [], launch.Program.start
    monkeypatch.setattr(
        launch.Program, "start", lambda x, *a, **k: (found.append(len(x.seeds)), start(x, *a, **k))
    )
    return found


def test_trials_share_a_program_and_each_is_an_ordinary_run(tmp_path, programs):
    env, grid = Device(Uneven()), {"gamma": [0.5, 0.9], "learning_rate": [0.01]}
    settings = {"agent": "tabular-q", "env": env, "num_seeds": 2, "num_envs": 2, "name": "s"}
    settings |= {"total_steps": 80, "log_every": 40, "eval_episodes": 2, "log_info": ["left"]}
    study = rljax.sweep(settings | {"sweep": {"grid": grid}}, out=tmp_path, workers=0)
    assert (programs, study.failures) == ([4], {})
    alone = rljax.train(**settings, gamma=0.9, learning_rate=0.01, out=tmp_path / "alone")
    shared = rljax.load(study.trials[1])
    assert shared.config == alone.config
    assert_trees_equal(shared.summary["evaluation"], alone.summary["evaluation"], 1e-4)
    assert [row["step"] for row in shared.episodes] == [row["step"] for row in alone.episodes]
    assert [row["seed"] for row in timeless(shared.metrics)] == [0, 1, 0, 1]

    rljax.sweep(settings | {"sweep": {"grid": grid}}, out=tmp_path, workers=0)
    assert programs == [4, 2], "finished trials are skipped"
    shutil.rmtree(study.trials[0])
    alone = rljax.resume(tmp_path / "alone", env=env, total_steps=120)
    rljax.sweep(settings | {"sweep": {"grid": grid}}, out=tmp_path, workers=0, total_steps=120)
    extended = rljax.load(study.trials[1])
    assert [start["step"] for start in extended.summary["provenance"]] == [0, 80]
    assert_trees_equal(extended.weights, alone.weights, 1e-5)
    with pytest.raises(UsageError, match=r"has epsilon_end 0\.1, but the run was made with 0\.3"):
        rljax.sweep(settings | {"sweep": {"grid": grid}}, out=tmp_path, epsilon_end=0.1)


def test_a_curriculum_starts_from_the_increment_before_and_packs_what_fits(
    tmp_path, programs, monkeypatch
):
    def only_one_seed(needs):
        if any(x.option == "hidden_sizes" and x.size > 16 * 4 * 4 for x in needs):  # one table
            raise memory.TooLarge

    monkeypatch.setattr("rljax.run.program.check_fits", only_one_seed)
    line = {"increments": 1, "settings": {"initial_value": [3, 7]}, "curriculum": True}
    settings = {
        "agent": "tabular-q",
        "env": "FrozenLake-v1",
        "total_steps": 128,
        "eval_episodes": 0,
    }
    sweep = {"grid": {"gamma": [0.5, 0.9]}, "interpolate": line}
    study = rljax.sweep(settings | {"sweep": sweep}, out=tmp_path, workers=0)
    assert (programs, study.failures) == ([1, 1, 1, 1], {})
    # One step cannot reach the last state.
    assert all((rljax.load(path).params["q"][:, -1] == 3).all() for path in study.trials)


def test_a_trial_that_raises_or_crashes_is_reported_and_stops_no_other(tmp_path, capsys):
    (tmp_path / "s.yaml").write_text(
        f"{{agent: tabular-q, env: '{Fragile.__module__}:Fragile', total_steps: 400, num_envs: 4,"
        "eval_episodes: 0, max_episode_steps: 20,"
        "sweep: {grid: {env_options.fault: [exit, raise, null]}}}"
    )
    command = ["sweep", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "out")]
    assert main(command) == 1
    printed = capsys.readouterr().out
    assert "1 finished and 2 failed" in printed
    assert "s-fault=exit: its process died with exit code 9" in printed
    assert "raised ZeroDivisionError" in printed
    assert "1 / 0" in (tmp_path / "out" / "s-fault=raise" / "error.txt").read_text()
    assert [row["status"] for row in rljax.results(tmp_path)] == ["failed", "finished", "failed"]
    assert main([*command, "--index", "2"]) == 0
    assert main([*command, "--index", "3"]) == 2


def test_compare_takes_a_loss_without_a_name_to_another_process(tmp_path):
    agents = {"<mine>": rljax.DQN(loss=lambda standard: 0 * standard + 7)}
    settings = {name: x for name, x in TINY.items() if name not in ("agent", "name")}
    study = rljax.compare(agents, ["CartPole-v1"], num_seeds=2, out=tmp_path, workers=1, **settings)
    rows = [(row["method"], row["seed"], row["status"]) for row in study.results()]
    assert rows == [("<mine>", seed, "finished") for seed in (0, 1)]
    assert rljax.load(study.trials[0]).metrics[-1]["loss"] == pytest.approx(7)
    assert "&lt;mine&gt;" in (tmp_path / "report.html").read_text()


def test_results_of_edited_code_are_not_passed_off_as_new(tmp_path, programs):
    def sweep(file, body, width="8", **more):
        (tmp_path / file).write_text(
            f"import flax.linen as nn\ndef loss(standard):\n    return {body}\n"
            "class Net(nn.Module):\n    @nn.compact\n    def __call__(self, x):\n"
            f"        return nn.Dense({width})(x)\n"
        )
        idea = runpy.run_path(str(tmp_path / file), run_name="idea")
        settings = {name: x for name, x in TINY.items() if name != "hidden_sizes"}
        settings |= {"env": "CartPole-v1", "loss": idea["loss"], "network": idea["Net"]()}
        return rljax.sweep(settings, out=tmp_path / "out", workers=0, **more)

    sweep("first.py", "2 * standard")
    sweep("tidied.py", "2*standard  # a comment")
    with pytest.raises(UsageError, match="code of the loss has changed since s began"):
        sweep("edited.py", "3 * standard")
    with pytest.raises(UsageError, match="code of the network has changed"):
        sweep("wider.py", "2 * standard", "9")
    assert (sweep("edited.py", "3 * standard", same_code=True).failures, programs) == ({}, [1])


def test_a_curriculum_goes_on_after_its_folder_has_moved(tmp_path):
    line = {"increments": 1, "settings": {"gamma": [0.5, 0.9]}, "curriculum": True}
    settings = {"agent": "tabular-q", "env": "FrozenLake-v1", "total_steps": 128, "name": "s"}
    settings |= {"eval_episodes": 1, "sweep": {"interpolate": line}}
    rljax.sweep(settings, out=tmp_path / "here", workers=0)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    study = rljax.sweep(settings, out=moved, workers=0, total_steps=256)
    assert [rljax.load(path).summary["steps"] for path in study.trials] == [256, 256]
    shutil.rmtree(moved / "s-inc1" / "checkpoints")
    (moved / "s-inc1" / "summary.json").unlink()
    again = moved.rename(tmp_path / "again")
    assert rljax.resume(again / "s-inc1", progress=False).summary["status"] == "finished"


def test_what_a_worker_warns_of_reaches_the_user(tmp_path):
    settings = {"agent": "tabular-q", "env": "CliffWalking-v1", "total_steps": 128}
    settings |= {"checkpoint_every": 64, "eval_episodes": 2, "eval_max_steps": 5, "name": "s"}
    with pytest.warns(RuntimeWarning, match="s: Seed 0 had 2 of its evaluation episodes cut off"):
        (trial,) = rljax.sweep(settings, out=tmp_path, workers=0).trials
    (trial / "checkpoints" / "128" / "checkpoint.json").write_text("")
    with pytest.warns(RuntimeWarning) as caught:
        rljax.sweep(settings, out=tmp_path, workers=1, total_steps=192)
    assert "128 is damaged" in str(caught[0].message)
