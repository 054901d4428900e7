"""Callbacks, stopping at a return, and the logs beside metrics.jsonl."""

import json
import subprocess
import sys

import numpy as np
import pytest
import wandb
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rljax
from rljax import UsageError
from rljax.run.logs.trackers import WeightsAndBiases
from tests.backends import Device
from tests.envs.worker_envs import Once
from tests.harness import train
from tests.probes import Counting


def test_a_callback_sees_each_episode_logs_and_stops(tmp_path):
    episodes = []

    def watch(progress):
        episodes.extend(progress.episodes)
        progress.log(seen=len(episodes), rounds=[progress.state.rounds, np.nan])
        if progress.step == 96:
            progress.stop()

    settings = {"num_seeds": 2, "seed": 3, "log_every": 32, "eval_episodes": 1, "out": tmp_path}
    run = train("dqn", Counting, callbacks=[watch], **settings)
    assert (run.summary["status"], run.summary["steps"], run.summary["eval_returns"]) == (
        "stopped",
        96,
        [6, 6],
    )
    assert [row["seen"] for row in rljax.load(tmp_path).metrics[::2]] == [16, 32, 48]
    assert [(row["rounds"], row["eval_return"]) for row in run.metrics[-2:]] == [(80, 6), (None, 6)]
    assert episodes[0][:5] == (16, 3, 0, 6, 3)
    assert episodes[-1][:5] == (96, 4, 3, 6, 3)

    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [(x.step, x.value) for x in events.Scalars("seen")] == [(32, 16), (64, 32), (96, 48)]
    assert events.Scalars("loss/seed_4")[-1].value == pytest.approx(run.metrics[-1]["loss"])
    (start,) = run.summary["provenance"]
    commit = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    assert start["git_commit"] == (None if commit.returncode else commit.stdout.strip())
    assert start["versions"]["numpy"] == np.__version__


def test_a_callback_that_fails_leaves_the_run_saved(tmp_path):
    def clash(progress):
        progress.log(**{"mine" if progress.step < 100 else "loss": 1})

    with pytest.raises(UsageError, match="loss is already logged"):
        train("tabular-q", "Taxi-v3", callbacks=[clash], log_every=20, out=tmp_path)
    saved = rljax.load(tmp_path)
    assert (saved.summary["status"], saved.metrics[-1]["step"]) == ("failed", 100)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"stop_at_return": 1}, 200),  # 100 episodes of two rows
        ({"stop_at_return": 1, "eval_every": 60, "eval_episodes": 2}, 60),
        ({"stop_at_return": 5}, 400),
    ],
)
def test_a_run_stops_once_it_has_a_score_that_high(settings, steps):
    run = train("tabular-q", Device(Once()), total_steps=400, log_every=20, **settings)
    assert run.summary["steps"] == steps


def test_weights_and_biases_gets_the_rows_offline(tmp_path, monkeypatch):
    for name in "CACHE", "CONFIG", "DATA":
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    flags = (
        "train tabular-q --env Taxi-v3 --total-steps 640 --log-every 320 --wandb trial --out run"
    )
    subprocess.run([sys.executable, "-m", "rljax", *flags.split()], cwd=tmp_path, check=True)
    (log,) = (tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb")
    rows = rljax.load(tmp_path / "run").metrics
    for text in "trial", "tabular-q", *(json.dumps(row["loss"]) for row in rows):
        assert text.encode() in log.read_bytes()

    # After a kill, the steps since the last checkpoint come a second time.
    monkeypatch.setattr(sys, "argv", ["rljax", "--env-options", "api_key=hunter2"])
    tracker = WeightsAndBiases("trial", {}, tmp_path, None)
    for step, loss in (640, 0.125), (320, 0.987654321):
        tracker.write([{"step": step, "seed": 0, "loss": loss}])
    kept = dict(tracker._run.summary)
    tracker.close()
    wandb.teardown()
    (log,) = (tmp_path / "wandb").glob("offline-run-*/*.wandb")
    assert b"hunter2" not in log.read_bytes()
    assert (kept["step"], kept["loss"]) == (320, 0.987654321)
