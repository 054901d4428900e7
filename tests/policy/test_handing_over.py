"""A policy leaves the script that trained it."""

import json
import subprocess
import sys

import flax.linen as nn
import imageio.v2 as imageio
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import UsageError
from rljax.cli import main
from rljax.policy.policy_file import PolicyFile
from tests.envs.test_shaping import Dials, Showing, everything
from tests.harness import small, train

SCRIPT = """
import json, os, jax
def settings():
    return dict(jax.config.values, XLA_FLAGS=os.environ.get("XLA_FLAGS"))
before = settings()
import flax.linen as nn, numpy as np, rljax

class Private(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.tanh(nn.Dense(8)(x.reshape(len(x), -1)))

agent = rljax.DQN(network=Private(), normalize_observations=True, learning_starts=0)
run = rljax.train(
    agent, "CartPole-v1", total_steps=400, num_seeds=2, eval_episodes=0, out="run", progress=False
)
x = np.random.default_rng(0).normal(size=(50, 4)) / 20
values = [run.policy(index).value(x).tolist() for index in range(2)]
changed = [name for name in before if settings()[name] != before[name]]
print(json.dumps([x.tolist(), values, run.evaluate(episodes=5).returns.tolist(), changed]))
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    """The folder of its run, and what it printed."""
    place = tmp_path_factory.mktemp("script")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=place)
    return place / "run", *json.loads(printed)


def test_importing_and_training_change_no_setting_of_jax(script):
    *_, changed = script
    assert changed == []


def test_a_network_from_a_script_loads_evaluates_and_exports_without_it(script, tmp_path, capsys):
    folder, x, values, returns, _ = script
    assert_allclose(rljax.load_policy(folder / "policy.rljax").value(x), values[0], rtol=1e-4)
    assert_allclose(rljax.load(folder).policy(1).value(x[:3]), values[1][:3], rtol=1e-4)
    assert b"site-packages" not in (folder / "policy.rljax").read_bytes()
    assert main(["evaluate", str(folder), "--episodes", "5", "--json", "--video"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["returns"], printed["mean"]) == (returns, pytest.approx(np.mean(returns)))
    with pytest.warns(RuntimeWarning, match="fork"):
        assert len(imageio.mimread(folder / "episode.mp4", memtest=False)) == returns[0][0] + 1
    assert main(["export", str(folder), "--index", "1", "--out", str(tmp_path / "second")]) == 0
    assert_allclose(rljax.load_policy(tmp_path / "second").value(x), values[1], rtol=1e-4)
    assert PolicyFile.read(tmp_path / "second").programs.exports["act"].platforms == (
        "cpu",
        "cuda",
        "rocm",
        "tpu",
    )


EVERYTHING = everything(6, 5)


class Busy(Showing):
    """Every kind of observation, several choices, and a mask in the info."""

    def __init__(self):
        super().__init__(EVERYTHING)
        self.action_space = Dials().action_space

    def reset(self, **arguments):
        return super().reset(**arguments)[0], {"action_mask": np.ones(6)}

    def step(self, action):
        return *super().step(action)[:4], {"action_mask": np.ones(6)}


class Exported(rljax.PPO):
    """Being a user's own, it is stored as a program."""


@pytest.mark.parametrize("agent", ["ppo", f"{__name__}:Exported"])
def test_the_file_shapes_stacks_remembers_and_masks_as_the_live_policy_does(agent, tmp_path):
    settings = {"recurrent": "lstm", "sequence_length": 2, "frame_stack": 2, "crop_rows": "1:"}
    settings = small("ppo", settings | {"total_steps": 40})[1]
    live = rljax.train(agent, Busy, out=tmp_path, progress=False, **settings).policy()
    loaded, masks = rljax.load_policy(tmp_path / "policy.rljax"), np.eye(2, 6, 0) + np.eye(2, 6, 3)
    states = None, None
    for first in None, [False, False], [True, False]:
        batch = jax.tree.map(lambda *x: np.array(x), EVERYTHING.sample(), EVERYTHING.sample())
        steps = [
            x.step(batch, state, first, masks)
            for x, state in zip((live, loaded), states, strict=True)
        ]
        actions, states = zip(*steps, strict=True)
        assert_array_equal(actions, [[[5, 0], [6, 1]]] * 2)
        assert_allclose(states[0].memory, states[1].memory, atol=1e-5)
    assert states[0].memory.any()


def test_a_file_that_cannot_be_read_is_named_and_can_be_made_again(tmp_path):
    run, path = (
        train("tabular-q", "FrozenLake-v1", total_steps=40, out=tmp_path),
        tmp_path / "policy.rljax",
    )
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(UsageError, match="is damaged"):
        rljax.load_policy(path)
    assert main(["export", str(tmp_path), "--out", str(path)]) == 0
    assert_array_equal(rljax.load_policy(path)(np.arange(16)), run.policy()(np.arange(16)))
    for name, message in ("config.yaml", "not a policy file"), ("nothing", "No such file"):
        with pytest.raises(UsageError, match=message):
            rljax.load_policy(tmp_path / name)


def test_a_network_that_cannot_be_exported_still_trains_and_loads(tmp_path):
    class Talking(nn.Module):
        def __call__(self, x):
            return jax.pure_callback(np.asarray, x, x, vmap_method="expand_dims")

    with pytest.warns(RuntimeWarning, match="cannot export"):
        train("pqn", "CartPole-v1", network=Talking(), total_steps=8, out=tmp_path)
    assert rljax.load(tmp_path, network=Talking()).policy()(np.zeros((1, 4))).shape == (1,)
