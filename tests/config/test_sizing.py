"""Presets that suit the device, and runs that would not fit it."""

import re

import jax
import pytest

import rljax
from rljax import UsageError, memory
from rljax.agents import AGENTS
from rljax.config.config_file import read_config
from rljax.config.resolving import Config
from rljax.run import program
from rljax.run.program import Program
from tests.harness import CONTINUOUS

ON_ATARI = [name for name in AGENTS if name not in ("tabular-q", "td3-bc", *CONTINUOUS)]


def on_a(device, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: device)


def test_a_preset_suits_the_device_unless_the_user_names_one(monkeypatch):
    def resolved(env="Pong-v5", **given):
        config = Config.resolve("dqn", {"env": env, **given}).as_dict()
        return config["sized_for"], config["num_envs"]

    on_a("cpu", monkeypatch)
    on_cpu, stored = resolved(), Config.resolve("dqn", {"env": "Pong-v5"}).as_dict()
    assert (on_cpu[0], resolved(sized_for="accelerator")) == ("cpu", ("accelerator", 64))
    on_a("tpu", monkeypatch)
    assert (resolved(), resolved(sized_for="cpu")) == (("accelerator", 64), on_cpu)
    assert Config.resolve(stored.pop("agent"), stored).as_dict() == {"agent": "dqn"} | stored
    assert resolved("CartPole-v1")[0] is resolved(preset="paper")[0] is None


@pytest.mark.parametrize("device", ["cpu", "accelerator"])
@pytest.mark.parametrize("agent", [*CONTINUOUS[:-1], "ppo", "a2c", "reinforce"])
def test_control_has_a_preset_for_each_device(agent, device):
    config, factory = Config.with_factory(agent, {"env": "Hopper-v4", "sized_for": device})
    assert config.run.sized_for == device
    assert config.agent.build(config.task(factory.spec)).sampler.cadence.rate > 0


def test_a_run_says_what_its_preset_was_sized_for(capsys):
    settings = {"total_steps": 16, "eval_episodes": 0, "diagnostics": False, "sized_for": "cpu"}
    assert rljax.train("dqn", "Pong-v5", **settings).config["sized_for"] == "cpu"
    assert "default preset, sized for cpu;" in capsys.readouterr().out


@pytest.mark.parametrize("envs", [["Pong-v5", "Qbert-v5"], ["Hopper-v4", "Ant-v4"]])
def test_a_sweep_keeps_the_device_of_its_first_plan(envs, tmp_path, monkeypatch):
    def devices(out, **options):
        sweep = {"agent": "ppo", "sweep": {"grid": {"env": envs}}}
        study = rljax.sweep(sweep, out=tmp_path / out, dry_run=True, **options)
        return [read_config(path / "config.yaml")["sized_for"] for path in study.trials]

    on_a("gpu", monkeypatch)
    assert devices("a", index=0) == ["accelerator"]
    on_a("cpu", monkeypatch)
    assert devices("a", index=1) == ["accelerator"]
    assert devices("b") == ["cpu", "cpu"]
    assert devices("b", sized_for="accelerator") == ["accelerator"] * 2


@pytest.mark.parametrize(("device", "free"), [("cpu", 4e9), ("accelerator", 0.75 * 12e9)])
@pytest.mark.parametrize("agent", ON_ATARI)
def test_a_default_preset_fits_a_small_device(agent, device, free, monkeypatch):
    """Half of a laptop's 8 GB, and the share of a 12 GB card that JAX takes."""
    needs = []
    monkeypatch.setattr(program, "check_fits", needs.extend)
    on_a("cpu" if device == "cpu" else "gpu", monkeypatch)
    Program(*Config.with_factory(agent, {"env": "Seaquest-v5"})).close()
    assert 0 < sum(need.size for need in needs) < 0.9 * free


@pytest.mark.parametrize(
    ("agent", "option", "settings"),
    [
        ("dqn", "buffer_size", {}),
        ("dqn", "batch_size", {"buffer_size": 1_000}),
        ("pqn", "batch_size", {"rollout_steps": 8_192}),
    ],
)
def test_what_cannot_fit_is_refused_before_compiling_with_a_size_that_does(
    agent, option, settings, monkeypatch
):
    def start(size):
        options = {"env": "Pong-v5", "num_envs": 4, "total_steps": 40_000, "encoder": "nature"}
        options |= {"diagnostics": False, "precision": "float32", option: size}
        return Program(*Config.with_factory(agent, options | settings))

    monkeypatch.setattr(memory, "available_bytes", lambda: 1e9)
    with pytest.raises(UsageError, match=f"1.0 GB free. Lower {option} to") as refusal:
        start(1e6 if option == "buffer_size" else 2**15)
    fitting = int(
        re.search(r"to ([\d,]+), which would fit", str(refusal.value))[1].replace(",", "")
    )
    with pytest.raises(UsageError, match="GB free"):
        start(3 * fitting)
    start(fitting).start()  # which checks again, with the compiler's own figure
