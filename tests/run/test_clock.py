import time
from itertools import count

import pytest

import rljax
from rljax.run.logs import clock
from tests.envs.worker_envs import Still
from tests.harness import train


def test_the_parts_add_up_over_a_resumption(monkeypatch):
    monkeypatch.setattr(clock.time, "perf_counter", count(100, 10).__next__)
    before = {"seconds": 50, "compile_seconds": 1, "emulator_seconds": 2, "evaluation_seconds": 3}
    resumed = clock.Clock(100, {"summary": before, "training_seconds": 30})
    for part in "training", "evaluation", "training":  # 10 s each, and 10 s between them
        with resumed.timing(part):
            pass
    assert resumed.summary(compiling=5, compiling_evaluation=4, emulator=7) == {
        "seconds": 50 + 60,
        "compile_seconds": 1 + 5 + 4,
        "emulator_seconds": 2 + 7,
        "learner_seconds": 30 + 20 - 9,
        "evaluation_seconds": 3 + 10 - 4,
        "checkpoint_seconds": 0,
    }


class Sleepy(Still):
    def step(self, action):
        time.sleep(0.002)
        return super().step(action)


def test_a_python_envs_time_is_the_emulators(capsys):
    run = rljax.train(
        "tabular-q", Sleepy, backend="gymnasium", num_envs=1, total_steps=120, eval_episodes=0
    )
    assert run.summary["emulator_seconds"] >= 119 * 0.002  # the first step is a reset
    assert "emulator" in capsys.readouterr().out


def test_envpools_threads_are_found():
    summary = train("tabular-q", "Taxi-v3", num_envs=512, total_steps=200_000).summary
    training = summary["steps"] / summary["steps_per_second"]
    assert summary["emulator_seconds"] > 0
    assert summary["emulator_seconds"] + summary["learner_seconds"] == pytest.approx(training)
