"""What release 0.1 stored opens, and goes on exactly as that release would have."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax import UsageError
from rljax.agents import AGENTS
from rljax.cli import main
from rljax.config import format_1
from rljax.config.config_file import read_config
from rljax.config.resolving import Config
from rljax.envs import EnvFactory, EnvOptions
from rljax.policy.stablehlo import Programs
from rljax.storage.snapshot import _plain
from tests.backends import Gymnax

STORED = Path(__file__).with_name("stored")
SWEEP = STORED / "format-1-sweep.yaml"
EXPECTED = json.loads((STORED / "format-1-sweep.json").read_text())  # as that release gave them
BOARDS = np.linspace(0, 1, 2 * 17 * 17).reshape(2, 17, 17, 1)
LATER = {"btr", "flashsac", "drqv2", "td3-bc"}  # which that release did not have


@pytest.fixture
def trial(tmp_path):
    """A2C's paper preset, its padding, its mask, its `no` and its evaluation have all changed."""
    return Path(shutil.copytree(STORED / "format-1-sweep", tmp_path / "sweep")) / "old"


def assert_is(run, which):
    assert_allclose(run.policy().value(BOARDS), EXPECTED[which], rtol=2e-3)
    assert run.summary["eval_returns"] == EXPECTED["eval_returns"][which == "resumed"]


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    """A run of each agent, and the values that release gave them as stored and once resumed."""
    folder = tmp_path_factory.mktemp("agents")
    shutil.unpack_archive(STORED / "format-1-agents.zip", folder)
    return folder, json.loads((folder / "values.json").read_text())


@pytest.mark.parametrize("agent", [*sorted(AGENTS.keys() - LATER), "ppo+continuous"])
def test_every_agent_opens_and_resumes_to_the_values_of_that_release(agent, agents):
    path, expected, states = agents[0] / agent, agents[1][agent], np.arange(4)
    assert_allclose(rljax.load(path).policy().value(states), expected["stored"], 1e-4, 1e-6)
    if agent == "ppo":  # whose weights have new names, but whose exported network has the old ones
        values = rljax.load_policy(path / "policy.rljax").value(states)
        assert_allclose(values, expected["stored"], 1e-4, 1e-6)
    run = rljax.resume(path, total_steps=80, progress=False)
    assert_allclose(run.policy().value(states), expected["resumed"], 2e-3, 1e-5)
    stored = dict(run.config)
    assert Config.resolve(stored.pop("agent"), stored).as_dict() == run.config


def test_its_config_runs_again_to_the_same_result(trial, tmp_path):
    assert_is(rljax.load(trial), "stored")
    assert (
        main(["train", "--config", str(trial / "config.yaml"), "--out", str(tmp_path / "x")]) == 0
    )
    again = rljax.load(tmp_path / "x")
    assert_is(again, "stored")
    assert again.config == rljax.load(trial).config
    assert read_config(again.path / "config.yaml")["env_options"] == {"slippery": "no"}


def test_its_sweep_is_skipped_and_then_extended(trial):
    assert rljax.sweep(SWEEP, out=trial.parent, workers=0).failures == {}
    assert len(rljax.load(trial).summary["provenance"]) == 1
    rljax.sweep(SWEEP, out=trial.parent, workers=0, total_steps=64)
    assert_is(rljax.load(trial), "resumed")
    (row,) = rljax.results(trial)
    assert (row["status"], row["return"]) == ("finished", EXPECTED["eval_returns"][1][0])


def test_its_digests_still_notice_an_edit_and_its_names_another_part(trial):
    with pytest.raises(UsageError, match="has env 'CartPole-v1', but the run was made with"):
        rljax.resume(trial, env="CartPole-v1")
    noted = json.loads((trial / "code.json").read_text())
    (trial / "code.json").write_text(json.dumps(noted | {"loss": "0" * 64}))
    with pytest.raises(UsageError, match="code of the loss has changed"):
        rljax.sweep(SWEEP, out=trial.parent, dry_run=True)


def test_its_policy_file_opens_in_its_folder_on_a_jax_that_cannot_read_it(trial, monkeypatch):
    assert_allclose(
        rljax.load_policy(trial / "policy.rljax").value(BOARDS), EXPECTED["stored"], 2e-3
    )
    monkeypatch.setattr(Programs, "read", lambda *_: None)
    assert_allclose(
        rljax.load_policy(trial / "policy.rljax").value(BOARDS), EXPECTED["stored"], 2e-3
    )
    with pytest.raises(UsageError, match="Put it in its run's folder"):
        rljax.load_policy(shutil.copy(trial / "policy.rljax", trial.parent))


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"atari_protocol": "atari-100k"}])
def test_its_atari_runs_still_press_fire_and_leave_lives_to_envpool(settings):
    old = read_config(STORED / "format-1" / "config.yaml") | {"env": "Breakout-v5"} | settings
    pool = EnvFactory(Config.resolve(old.pop("agent"), old).run).open([0]).simulators._pool.config
    assert (pool["use_fire_reset"], pool["episodic_life"]) == (True, True)


@pytest.mark.parametrize(("target", "by_callback"), [(None, True), (5, False), (50, True)])
def test_what_stopped_it_is_worked_out(target, by_callback):
    summary = {"status": "stopped", "best_returns": [7, 9]}
    upgraded = format_1.upgraded_summary(summary, {"stop_at_return": target, "total_steps": 8})
    assert upgraded["stopped_by_callback"] == by_callback


def test_the_state_of_its_jax_envs_gains_all_that_a_checkpoint_now_holds():
    steps = "observation", "reward", "terminated", "truncated"
    names = ["done", "fault", *(f"token.{x}" for x in ("key", "state", "time", *steps))]
    fresh = _plain(EnvFactory(EnvOptions(env=Gymnax())).open([0]).reset())
    upgraded = format_1.upgraded_envs(dict.fromkeys(names, "stored"), fresh)
    assert upgraded.keys() == fresh.keys()
    assert [upgraded.pop(name) for name in names] == ["stored"] * len(names)
    assert upgraded == {"token.success": [0]}
