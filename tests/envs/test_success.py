"""In each env here the reward says whether an episode succeeded, so the return checks the rate."""

import json

import numpy as np
import pytest

import rljax
from rljax.cli import main
from tests.backends import SINGLE, VECTOR, hosted
from tests.envs.worker_envs import Arrival
from tests.harness import envpool_backends, train

CUT = {"max_episode_steps": 5, "num_envs": 4, "total_steps": 400, "log_every": 200}


class OnlyGoodNews(Arrival):
    def tell(self, state):
        return {"success": 1.0} if state == 0 else {}


class InWords(Arrival):
    def tell(self, state):
        return {"success": "perhaps", "is_success": np.ones(3)}


@pytest.mark.parametrize(
    ("backend", "rule"),
    [*((x, Arrival) for x in SINGLE + VECTOR), ("gymnasium", OnlyGoodNews)],
)
def test_the_rates_are_the_shares_of_episodes_that_succeeded(backend, rule):
    run = train("tabular-q", **hosted(backend, rule()), **CUT, eval_episodes=40)
    for row in run.metrics:
        assert 0 < row["success_rate"] == row["episode_return"] < 1
    assert 0 < row["eval_success_rate"] == pytest.approx(row["eval_return"])


def test_an_entry_that_is_not_one_number_is_no_success():
    run = train("tabular-q", **hosted("gymnasium", InWords()), **CUT, eval_episodes=4)
    assert [name for name in run.metrics[-1] if "success" in name] == []
    assert run.evaluate(episodes=2).success_rate is None


@envpool_backends
def test_envpool_tells_of_success(backend, tmp_path, capsys):
    """A step pays 0 at the goal and -1 elsewhere, and the puck sometimes begins there."""
    settings = {"max_episode_steps": 1, "total_steps": 400, "log_every": 400, "eval_episodes": 0}
    run = train("td3", "FetchPush-v4", backend=backend, out=tmp_path, **settings)
    assert run.metrics[-1]["success_rate"] > 0
    assert run.metrics[-1]["success_rate"] == pytest.approx(1 + run.metrics[-1]["episode_return"])
    if backend == "envpool":
        assert main(["evaluate", str(tmp_path), "--episodes", "8", "--json"]) == 0
        played = json.loads(capsys.readouterr().out)
        assert np.array_equal(played["successes"], np.equal(played["returns"], 0))


def test_a_run_that_stops_between_two_rows_keeps_its_count(tmp_path):
    settings = hosted("jax", Arrival()) | CUT | {"eval_episodes": 0, "checkpoint_every": 300}
    whole = train("tabular-q", **settings, out=tmp_path)
    newest = max((tmp_path / "checkpoints").iterdir(), key=lambda path: int(path.name))
    newest.rename(tmp_path.with_suffix(".newest"))
    resumed = rljax.resume(tmp_path, env=settings["env"], progress=False)
    assert len(resumed.summary["provenance"]) == 2
    assert [x["success_rate"] for x in resumed.metrics] == [
        x["success_rate"] for x in whole.metrics
    ]
