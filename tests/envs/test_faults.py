"""A faulty env stops the run with a message that names the fault, and leaves no worker behind."""

import multiprocessing
from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import rljax
from rljax import EnvError
from rljax.cli import main
from tests.backends import Rule, drive, hosted
from tests.envs.worker_envs import LATE, REPLIES, Late
from tests.harness import train
from tests.probes import A, Endless


@pytest.mark.parametrize("fault", list(REPLIES)[:-1])
def test_each_fault_is_named(fault):
    with pytest.raises(EnvError, match=fault):
        drive({"env": partial(Late, fault)}, LATE + 5)


@pytest.mark.parametrize(("fault", "workers"), [(list(REPLIES)[2], 1), (list(REPLIES)[-1], 2)])
def test_a_fault_in_a_worker_is_named_and_leaves_none_behind(fault, workers):
    with pytest.raises(EnvError, match=fault):
        drive({"env": partial(Late, fault), "num_workers": workers}, LATE + 5, size=3)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("backend", ["gymnasium", "gymnasium-async"])
def test_the_command_shows_the_envs_traceback_and_saves_the_run(backend, tmp_path, capfd):
    env = ["--env", f"{Late.__module__}:LateStill", "--env-options", f"fault={next(iter(REPLIES))}"]
    flags = ["--backend", backend, "--num-envs", "1", "--out", str(tmp_path)]
    assert main(["train", "tabular-q", *env, *flags]) == 1
    errors = capfd.readouterr().err
    assert "lambda: 1 / 0" in errors
    assert errors.endswith("LateStill raised ZeroDivisionError in step: division by zero\n")
    assert rljax.load(tmp_path).summary["status"] == "failed"
    assert not multiprocessing.active_children()


class Spoiling(Rule):
    def begin(self, coin):
        return 0 * coin

    def show(self, state):
        return jnp.log(LATE - state * jnp.ones(1))

    def move(self, state, action):
        return state + 1, 1.0, False, False


def test_nothing_is_learned_from_a_nan(tmp_path):
    with pytest.raises(EnvError, match="observation that is NaN or infinite"):
        train("ppo", **hosted("jax", Spoiling()), out=tmp_path, log_every=200)
    saved = rljax.load(tmp_path)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(saved.weights))
    assert (saved.summary["failures"], saved.weights["moments"]["0"]["count"]) == ([], 4 * LATE)


class OldReset(Endless):
    def reset(self):
        return A


class BareReset(Endless):
    def reset(self, seed=None):
        return A


class Rounded(Endless):
    observation_space = spaces.Box(0, 255, (2,), np.uint8)

    def start(self):
        return A / 2


class Stray(Endless):
    observation_space = spaces.Discrete(2)

    def start(self):
        return 2

    def move(self, action):
        return 0, 0.0, False, False


class Keyless(Endless):
    observation_space = spaces.Dict(position=Endless.observation_space)

    def start(self):
        return {"pos": A}


class Misshapen(Spoiling):
    observation_space = spaces.Box(0, 1, (2,))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": OldReset}, "takes no seed. That is the old Gym API"),
        ({"env": BareReset}, "ndarray from reset. That is the old Gym API"),
        ({"env": Rounded}, "uint8 cannot hold"),
        ({"env": Stray}, "outside its Discrete"),
        ({"env": Keyless}, r"without \['position'\]"),
        (hosted("jax", Misshapen()), r"shape \(1,\), but its space has shape \(2,\)"),
        ({"env": Endless, "observation_function": jnp.log}, "or observation_function returned"),
    ],
)
def test_a_fault_at_the_start_is_named(settings, message):
    with pytest.raises(EnvError, match=message):
        drive(settings, 2)


def test_a_registered_env_with_the_old_api_is_named(monkeypatch):
    class Old(Endless):
        def step(self, action):
            return A, 1.0, False, {}

    spec = gymnasium.envs.registration.EnvSpec("Old-v0", Old, max_episode_steps=9)
    monkeypatch.setitem(gymnasium.registry, "Old-v0", spec)
    with pytest.raises(EnvError, match="old Gym API"):
        train("dqn", "Old-v0")
