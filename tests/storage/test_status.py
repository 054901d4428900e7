"""What a run says of itself follows from what it did and what it was asked."""

import json
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import jax.numpy as jnp
import numpy as np
import pytest

import rljax
from rljax import TrainingError, UsageError, machine
from rljax.config.resolving import Config
from tests.backends import Device
from tests.envs.worker_envs import Once, Still
from tests.harness import train
from tests.probes import Endless
from tests.run.test_resume import STORED, contents, cut_at


def statuses(folder):
    stored = json.loads((folder / "summary.json").read_text())["status"]
    return stored, rljax.load(folder).summary["status"], rljax.results(folder)[0]["status"]


def test_an_extended_run_is_unfinished_until_it_has_got_there(tmp_path):
    run = train("tabular-q", "Taxi-v3", total_steps=40, eval_episodes=1, out=tmp_path / "run").path
    rljax.resume(run, total_steps=80, callbacks=[cut_at(60, run)], progress=False)
    assert statuses(tmp_path / "cut") == ("unfinished",) * 3
    assert statuses(run) == ("finished",) * 3
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("total_steps: 80", "total_steps: 90"))
    assert statuses(run)[1:] == ("unfinished",) * 2


def once():
    return Device(Once())


def test_a_stopped_run_stays_stopped_until_more_is_asked(tmp_path):
    settings = {"agent": "tabular-q", "env": f"{__name__}:once", "total_steps": 400, "name": "s"}
    settings |= {"num_envs": 4, "log_every": 20, "eval_episodes": 1}
    (run,) = rljax.sweep(settings, out=tmp_path, workers=0, stop_at_return=1).trials
    before = contents(run / "checkpoints")
    for more in {}, {"total_steps": 800}, {"stop_at_return": 0.5}:
        assert rljax.resume(run, progress=False, **more).summary["status"] == "stopped"
    assert contents(run / "checkpoints") == before
    rljax.sweep(settings, out=tmp_path, workers=0, stop_at_return=6)
    assert (rljax.load(run).summary["steps"], *statuses(run)) == (400, *("finished",) * 3)


def test_so_does_one_that_a_callback_stopped(tmp_path):
    stop = [lambda progress: progress.stop()]
    train("tabular-q", "Taxi-v3", total_steps=40, log_every=8, callbacks=stop, out=tmp_path)
    assert rljax.resume(tmp_path, progress=False).summary["steps"] == 8
    assert rljax.resume(tmp_path, total_steps=44, progress=False).summary["steps"] == 44


def test_the_last_sound_checkpoint_outlives_a_failure(tmp_path):
    def loss(standard, step):
        return standard * jnp.where(step > 50, jnp.nan, 1)

    with pytest.raises(TrainingError):
        train("dqn", Endless, loss=loss, checkpoint_every=40, out=tmp_path)
    before = contents(tmp_path / "checkpoints")
    with pytest.raises(TrainingError, match="not finite at step 52"):
        rljax.resume(tmp_path, loss=loss, progress=False)
    assert contents(tmp_path / "checkpoints") == before
    assert (tmp_path / "checkpoints" / "40").is_dir()


def test_it_also_stays_while_other_seeds_go_on(tmp_path):
    settings = {"num_envs": 1, "num_seeds": 2, "total_steps": 50, "checkpoint_every": 10}

    class Unlucky(Still):
        made = count()  # the first is only inspected

        def __init__(self):
            super().__init__()
            self.fails = next(self.made) == 1

        def move(self, action):
            return 0, np.finfo("f4").max if self.fails and self.time > 12 else 1.0, False, False

    with pytest.warns(RuntimeWarning, match="Training failed for seed 0"):
        train("tabular-q", Unlucky, backend="gymnasium", out=tmp_path, **settings)
    assert sorted(x.name for x in (tmp_path / "checkpoints").iterdir()) == ["10", "40", "50"]


def test_values_beyond_any_sum_of_rewards_are_a_divergence(tmp_path):
    """Rewards of 1 at a discount of 0.5 add up to 2, but these steps are far too long."""
    settings = {"gamma": 0.5, "layer_norm": False, "hidden_sizes": [32, 32], "tau": 1.0}
    settings |= {"max_episode_steps": 5, "eval_episodes": 1, "total_steps": 40, "log_every": 40}
    settings |= {"anneal_learning_rate": False}
    with pytest.warns(RuntimeWarning, match="Seed 0 diverged.*between 0 and 2"):
        run = train("dqn", Endless, learning_rate=30, out=tmp_path / "wild", **settings)
    assert statuses(run.path) == ("diverged",) * 3
    assert train("dqn", Endless, out=tmp_path / "calm", **settings).summary["diverged"] == []
    page = rljax.report(tmp_path, out=tmp_path / "page.html", progress=False).read_text()
    assert "Finished seeds: 2 of 2. Of those, diverged: 1." in page
    assert "It diverged: its mean value" in page


RAW = {"normalize_rewards": False}


@pytest.mark.parametrize(
    ("agent", "env", "settings"),
    [
        ("tabular-q", "FrozenLake-v1", {"initial_value": 500}),
        ("c51", Endless, {"v_min": 0, "v_max": 400, "gamma": 0.5}),
        (
            "sac",
            "Pendulum-v1",
            {"reward_scale": 0.0, "temperature": 50, "learning_rate": 0.03} | RAW,
        ),
    ],
)
def test_values_that_do_not_come_from_rewards_are_none(agent, env, settings):
    run = train(agent, env, **settings)
    assert abs(run.metrics[-1]["value"]) > 20
    assert (run.summary["status"], run.summary["diverged"]) == ("finished", [])


def test_rows_survive_an_editor(tmp_path):
    settings = {"total_steps": 40, "log_every": 8, "max_episode_steps": 2}
    run = train("tabular-q", "Taxi-v3", out=tmp_path / "run", **settings)
    text = (run.path / "metrics.jsonl").read_bytes()
    for name, resaved in [
        ("carriage returns", text.replace(b"\n", b"\r\n")),
        ("mark and blank lines", b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n").rstrip()),
    ]:
        folder = shutil.copytree(run.path, tmp_path / name)
        (folder / "metrics.jsonl").write_bytes(resaved)
        assert rljax.load(folder).metrics == run.metrics
        assert rljax.results(folder)[0]["return"] == run.metrics[-1]["recent_return"]
        rljax.resume(folder, total_steps=48, progress=False)
        assert [row["step"] for row in rljax.load(folder).metrics] == [8, 16, 24, 32, 40, 48]


BLOCKS = """
import signal, sys, time, rljax
from tests.envs.worker_envs import Still
signal.signal(signal.SIGINT, signal.default_int_handler)
class Stuck(Still):
    def move(self, action):
        if self.time == 30:
            print("stuck", flush=True)
            while True:
                try:
                    time.sleep(99)
                except KeyboardInterrupt:
                    pass
        return super().move(action)
rljax.train("tabular-q", Stuck, num_envs=1, backend=sys.argv[1], progress=False)
"""


@pytest.mark.parametrize("backend", ["gymnasium", "gymnasium-async"])
def test_a_second_signal_ends_a_run_whose_env_blocks(backend):
    command = [sys.executable, "-c", BLOCKS, backend]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            for _ in range(2):
                process.send_signal(signal.SIGINT)
                time.sleep(0.2)
            assert process.wait(60) in (130, -signal.SIGINT)
            assert process.stdout.read() == b"", "no worker is left to hold the pipe"
        finally:
            process.kill()


def test_assigning_to_the_progress_is_refused():
    def reset(progress):
        progress.state = progress.state._replace(rounds=0)

    with pytest.raises(UsageError, match=r"progress\.state would not reach the run"):
        train("tabular-q", "Taxi-v3", callbacks=[reset])


@pytest.mark.parametrize(
    ("base", "method"),
    [
        (rljax.Rainbow, "sample"),
        (rljax.DQN, "explore"),
        (rljax.PPO, "update"),
        (rljax.TabularQ, "capacity"),
    ],
)
def test_a_method_that_would_never_be_called_is_refused(base, method):
    mine = type("Mine", (base,), {method: lambda *_: None, "__module__": __name__})
    with pytest.raises(UsageError, match=f"The method {method} of .* unless your own `build`"):
        Config.resolve(mine(), {"env": "CartPole-v1"})


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": "900", "job/memory.current": "500"}
            | {"job/memory.stat": "anon 1\ninactive_file 200", "job/cpu.max": "50000 100000"},
        ),
        (
            "3:cpu,cpuacct:/\n2:memory:/docker/elsewhere",
            {"memory/memory.limit_in_bytes": "900", "memory/memory.usage_in_bytes": "500"}
            | {"memory/memory.stat": "total_inactive_file 200"}
            | {"cpu,cpuacct/cpu.cfs_quota_us": "1000", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
        ),
    ],
    ids=["v2", "v1"],
)
def test_a_containers_limits_hold(own, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    assert (machine.memory_bytes(), machine.usable_cores()) == ((900, 600), 1)
    with pytest.raises(UsageError, match="GB free"):
        train("dqn", "CartPole-v1")


def test_a_config_too_large_to_type_still_opens(tmp_path):
    run = shutil.copytree(STORED / "format-1", tmp_path / "run")
    with (run / "config.yaml").open("a") as file:
        file.write(f"# {'x' * 200_000}\n")
    assert rljax.results(run)[0]["status"] == "unfinished"
