"""From a sweep file to trials, without running any."""

from functools import partial
from pathlib import Path

import jax
import pytest

import rljax
from rljax import UsageError, memory
from rljax.cli import main
from rljax.config.config_file import read_config
from rljax.config.resolving import Config
from rljax.sweeps import executors
from tests.probes import Endless

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
BASE = {"name": "s", "agent": "dqn", "env": "CartPole-v1"}


def plan(folder, sweep, **settings):
    study = rljax.sweep(BASE | settings | {"sweep": sweep}, out=folder, dry_run=True)
    return {path.name: read_config(path / "config.yaml") for path in study.trials}


def test_a_grid_crosses_an_interpolation_and_each_config_runs_alone(tmp_path, capsys):
    (tmp_path / "batch.yaml").write_text("""
agent: dqn
env: CartPole-v1
num_seeds: 5
gamma: 0.9
per_env: {Acrobot-v1: {gamma: 0.98}}
sweep:
  grid: {env: [CartPole-v1, Acrobot-v1], n-step: [1, 3]}
  interpolate:
    increments: 3
    settings: {batch_size: [32, 64], env_options.max_episode_steps: [200, 500]}
""")
    out = tmp_path / "out"
    assert (
        main(
            [
                "sweep",
                str(tmp_path / "batch.yaml"),
                "--out",
                str(out),
                "--dry-run",
                "--set",
                "tau=0.5",
            ]
        )
        == 0
    )
    assert "job 14  batch-inc2-Acrobot-v1-n_step=3\n" in capsys.readouterr().out
    assert len(list(out.iterdir())) == 16
    configs = [
        read_config(out / f"batch-inc{k}-Acrobot-v1-n_step=3" / "config.yaml") for k in range(4)
    ]
    assert [config["batch_size"] for config in configs] == [32, 43, 53, 64]
    assert [config["env_options"]["max_episode_steps"] for config in configs] == [
        200,
        300,
        400,
        500,
    ]
    assert (configs[2]["gamma"], configs[2]["n_step"], configs[2]["tau"]) == (0.98, 3, 0.5)
    assert read_config(out / "batch-inc0-CartPole-v1-n_step=1" / "config.yaml")["gamma"] == 0.9
    alone = dict(configs[2])
    assert Config.resolve(alone.pop("agent"), alone).as_dict() == configs[2]


@pytest.mark.parametrize(
    ("line", "name", "ends", "expected"),
    [
        ({"increments": 1}, "batch_size", [32, 64], [32, 64]),
        ({"increments": 0}, "batch_size", [32, 64], [32]),
        ({"increments": [0]}, "batch_size", [32, 64], [32]),
        ({"increments": 2}, "batch_size", [5, 0.2e1], [5, 4, 2]),
        ({"increments": 2}, "gamma", [0, 1], [0, 0.5, 1]),
        ({"increments": 3}, "learning_rate", ["1e-1", 0.4], [0.1, 0.2, 0.3, 0.4]),
        ({"increments": 2}, "hidden_sizes", [[8, 8], [16, 9]], [[8, 8], [12, 9], [16, 9]]),
        ({"increments": 3}, "total_steps", [2e3, 3e3], [2_000, 2_333, 2_667, 3_000]),
        ({"increments": [0, 1, 5, 10, 20]}, "n_step", [1, 41], [1, 3, 11, 21, 41]),
        ({"increments": 8, "spacing": "doubling"}, "n_step", [1, 9], [1, 2, 3, 5, 9]),
    ],
)
def test_interpolation_includes_both_ends_and_rounds_integers(line, name, ends, expected, tmp_path):
    trials = plan(tmp_path, {"interpolate": line | {"settings": {name: ends}}})
    assert [config[name] for config in trials.values()] == expected


def test_an_option_is_left_out_of_the_trials_in_which_it_has_no_effect(tmp_path):
    trials = plan(tmp_path, {"grid": {"noisy": [True, False], "epsilon_end": [0.1, 0.3]}})
    assert [config.get("epsilon_end") for config in trials.values()] == [None, 0.1, 0.3]


def test_a_seed_gets_its_own_folder_where_they_are_large_together(tmp_path, monkeypatch):
    monkeypatch.setattr("rljax.sweeps.trials.MOST_BYTES_TOGETHER", 8e6)  # a seed has 4.8 MB
    line = {"increments": 1, "settings": {"gamma": [0.5, 0.9]}, "curriculum": True}
    trials = plan(tmp_path, {"interpolate": line}, num_seeds=2, seed=3)
    assert list(trials) == ["s-inc0-seed3", "s-inc1-seed3", "s-inc0-seed4", "s-inc1-seed4"]
    assert trials["s-inc1-seed4"]["warm_start"] == str(tmp_path / "s-inc0-seed4")
    monkeypatch.undo()
    assert plan(tmp_path, {"interpolate": line}, num_seeds=2, seed=3) == trials


def test_any_name_gives_a_folder_of_its_own_directly_under_out(tmp_path):
    names = ["../<b>=a_b", "../>b<=a_b", "A", "a", "x" * 300]
    trials = plan(tmp_path / "out", {"grid": {"name": names}})
    assert [config["name"] for config in trials.values()] == names
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(trials)
    assert len({name.lower() for name in trials}) == 5
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_partial_functions_are_named_by_their_arguments(tmp_path):
    envs = [partial(Endless, continuous=value) for value in (True, False)]
    trials = plan(tmp_path, {"grid": {"env": envs}}, agent="ppo")
    expected = [f"tests.probes:<Endless(continuous={value})>" for value in (True, False)]
    assert [config["env"] for config in trials.values()] == expected


def test_envs_of_one_name_are_told_apart_by_their_code(tmp_path):
    envs = [lambda: Endless(continuous=True), lambda: Endless(continuous=False)]
    assert len(plan(tmp_path, {"grid": {"env": envs}}, agent="ppo")) == 2


def test_the_plan_is_the_same_on_a_machine_where_nothing_fits(tmp_path, monkeypatch, capsys):
    def jobs(folder):
        plan(tmp_path / folder, {"grid": {"n_step": [1, 2], "gamma": [0.5, 0.9]}}, num_seeds=3)
        return capsys.readouterr().out

    roomy = jobs("roomy")
    monkeypatch.setattr(memory, "memory_bytes", lambda: (1e6, 1e6))
    assert jobs("cramped") == roomy
    with pytest.raises(UsageError, match=r"needs about.*split_seeds"):
        rljax.sweep(BASE | {"num_seeds": 3}, out=tmp_path / "real", index=0)


def test_workers_on_one_gpu_share_its_memory_and_none_share_a_tpu(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.delenv("XLA_PYTHON_CLIENT_MEM_FRACTION", raising=False)
    shares = [list(slot.variables().values()) for slot in executors._slots([[]] * 9, 3)]
    assert shares == [["4", "0.3750"], ["7", "0.7500"], ["4", "0.3750"]]
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    with pytest.raises(UsageError, match="cannot share a TPU"):
        rljax.sweep(BASE, out=tmp_path, workers=2)


class Riddle(Endless):
    def __init__(self, secret):
        super().__init__()


def line(**settings):
    return {"interpolate": {"increments": 1, "settings": settings}}


@pytest.mark.parametrize(
    ("sweep", "settings", "message"),
    [
        ({"grid": {"gamma": [0.9, 2]}}, {}, "Trial s-gamma=2: Bad gamma 2"),
        ({"grid": {"env": ["CartPole-v1", "Pendulum-v1"]}}, {}, "Pendulum-v1: dqn needs discrete"),
        ({"grid": {"gama": [1]}}, {}, "Did you mean gamma"),
        ({"grid": {"gamma": 0.9}}, {}, "should be a valid list"),
        ({"grid": {"gamma": []}}, {}, "at least 1 item"),
        ({"grid": {"env": [lambda: Endless(), lambda: Endless()]}}, {}, "tell them apart"),
        ({}, {"agent": "ppo", "num_envs": 8_192}, "first update, which is due at step 532,480"),
        ({"grid": {"env_options.secret": ["a", "b"]}}, {"env": Riddle}, "named like a secret"),
        ({"gird": {}}, {}, "Did you mean grid"),
        ({"grid": {"temperature": [1, 2]}}, {}, "temperature has no effect"),
        ({"grid": {"buffer_size": [2e9]}}, {"total_steps": 2e9, "env": "Pong-v5"}, "needs about"),
        ({"grid": {name: [*range(7)] for name in "abcdef"}}, {}, "117,649 trials, over the limit"),
        ({"interpolate": {"increments": 2e9, "settings": {"tau": [0, 1]}}}, {}, "over the limit"),
        ({"interpolate": {"increments": [2, 1], "settings": {"tau": [0, 1]}}}, {}, "should rise"),
        ({"interpolate": {"increment": 1}}, {}, "Did you mean increments"),
        (line(activation=["relu", "tanh"]), {}, "Cannot interpolate activation"),
        (line(gamma=[0, 1]) | {"grid": {"gamma": [1]}}, {}, "both in the grid"),
        (line(gamma=[0, 1]), {"per_env": {"CartPole-v1": {"gamma": 1}}}, "gamma is swept"),
        ({}, {"per_env": {"Cartpole-v1": {"gamma": 1}}}, "in no trial. Did you mean CartPole-v1"),
        ({}, {"loss": lambda batch: batch.reward.mean()}, "one value per sample"),
        (
            {
                "interpolate": {
                    "increments": 1,
                    "settings": {"hidden_sizes": [[4], [8]]},
                    "curriculum": True,
                }
            },
            {},
            "The increment before does not fit",
        ),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(sweep, settings, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        rljax.sweep(BASE | settings | {"sweep": sweep}, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("exploration", 8),
        ("suites/classic-control", 9),
        ("suites/mujoco", 15),
        ("suites/atari-5", 25),
        ("suites/atari-100k", 26),
        ("suites/atari-57", 285),
    ],
)
def test_every_shipped_sweep_is_valid(name, count, tmp_path):
    assert (
        len(rljax.sweep(EXPERIMENTS / f"{name}.yaml", out=tmp_path, dry_run=True).trials) == count
    )
