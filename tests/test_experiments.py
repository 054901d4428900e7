"""The scripts in experiments/ run as they are, and learn. A random policy scores about 22."""

import runpy
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parents[1] / "experiments"


def run_script(name):
    return runpy.run_path(str(FOLDER / name), run_name="__main__")


@pytest.mark.parametrize(
    ("name", "lines", "metric"),
    [("feature_penalty.py", 20, "likeness"), ("expected_sarsa.py", 80, "error")],
)
def test_an_idea_is_short_and_learns(name, lines, metric):
    assert len((FOLDER / name).read_text("utf-8").splitlines()) <= lines
    run = run_script(name)["run"]
    assert np.mean(run.summary["eval_returns"]) > 100
    assert run.metrics[-1][metric] > 0


def test_the_plain_loop_learns():
    assert np.mean(run_script("plain_loop.py")["returns"][-20:]) > 100


def test_the_battery_learns_to_trade_and_each_day_keeps_its_scenario():
    days = run_script("home_battery.py")["run"].episodes[-500:]
    earned, sunshine = zip(
        *((x["episode_return"], x["info"]["sunshine"]) for x in days), strict=True
    )
    assert np.mean(earned) > 1.5  # random play loses about 1
    assert np.corrcoef(earned, sunshine)[0, 1] > 0.3
