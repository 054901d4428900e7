"""A user's network, optimiser, loss or agent takes effect, is recorded, and is never ignored."""

from functools import partial
from shlex import split

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import rljax
from experiments.expected_sarsa import ExpectedSarsa
from rljax import UsageError, losses
from rljax.cli import main
from rljax.config.resolving import Config
from tests import harness
from tests.hand_made import Learning
from tests.harness import (
    assert_trees_equal,
    control_env,
    each_algorithm,
)
from tests.probes import A, B, TwoStarts

HERE = __name__


class Net(nn.Module):
    hidden_sizes: tuple = (7,)
    activation: object = nn.tanh

    @nn.compact
    def __call__(self, x):
        assert x.ndim == 2
        for size in self.hidden_sizes:
            x = self.activation(nn.Dense(size)(x))
        return x


def train(agent, env=None, **settings):
    return harness.train(agent, env or control_env(agent), **settings)


def weights(params):
    """Without PPO's scale of returns."""
    return {name: part for name, part in params.items() if name != "moments"}


def zero(standard):
    return jax.tree.map(jnp.zeros_like, standard)


def scaled(standard, batch, gamma, factor=1.0, sizes=(1, 2), flag=False):
    metrics = {"factor": factor, "discounting": gamma, "paid": batch.reward, "unknown": jnp.nan}
    return jax.tree.map(lambda x: factor * x, standard), metrics


@each_algorithm
def test_a_loss_of_zero_moves_no_parameter(agent):
    learning = Learning(agent, loss=zero)
    first = learning.state.params
    assert not learning.learn(2)["loss"].any()
    assert_trees_equal(weights(learning.state.params), weights(first))


@pytest.mark.parametrize("agent", ["dqn", "sac", "a2c"])
def test_the_standard_loss_is_the_agents_own(agent):
    plain, own = Learning(agent), Learning(agent, loss=scaled)
    expected, metrics = plain.learn(2), own.learn(2)
    assert_trees_equal(own.state, plain.state, 1e-5)
    assert_trees_equal({name: metrics[name] for name in expected}, expected, 1e-5)


def test_a_loss_gets_its_options_and_its_metrics_are_logged():
    settings = {"env": TwoStarts, "gamma": 0.5, "log_every": 200}
    (row,) = train("a2c", loss=scaled, factor="3", **settings).metrics
    assert (row["factor"], row["discounting"], row["unknown"]) == (3, 0.5, None)
    assert row["paid"] == pytest.approx(3, abs=0.9), "1 or 5, and never a reset step's 0"


def test_a_loss_written_from_the_networks_learns_its_own_fixed_point():
    def doubled(batch, online, target):
        return losses.dqn(
            q=online(batch.observation), action=batch.action, reward=2 * batch.reward,
            next_q=target(batch.next_observation), terminated=batch.terminated, gamma=batch.gamma,
        ), {"width": online.features(batch.observation).shape[1]}  # fmt: skip

    run = train("dqn", TwoStarts, loss=doubled, learning_rate=0.01, total_steps=3_000)
    assert_allclose(run.policy().value([A, B]), [2, 10], atol=0.1)
    assert run.metrics[-1]["width"] == 32


def test_a_loss_for_one_network_leaves_the_other_its_own():
    def still_actor(batch, online, target):
        lag = online.critic.features(batch.observation, batch.action) - target.critic.features(
            batch.observation, batch.action
        )
        return {"actor": 0 * batch.reward}, {"lag": abs(lag).max()}

    learning = Learning("ddpg", loss=still_actor)
    first = learning.state.params
    assert learning.learn(2)["lag"][-1] > 0
    assert_trees_equal(learning.state.params["actor"], first["actor"])


@each_algorithm
def test_an_optimizer_is_used_as_it_is(agent):
    def drift(learning_rate):
        return optax.stateless_with_tree_map(lambda grad, param: 0 * grad + learning_rate)

    own = {"optimizer": drift, "learning_rate": 1e-2}
    learning = Learning(agent, **own if agent in ("pqn", "sac") else {"optimizer": drift(1e-2)})
    first = learning.state.params
    learning.learn(2)
    moves = jax.tree.map(np.subtract, weights(learning.state.params), weights(first))
    if agent == "td3":  # whose actor takes every second step
        moves["actor"] = jax.tree.map(lambda x: 2 * x, moves["actor"])
    for move in jax.tree.leaves(moves):
        assert_allclose(move, 1e-2 * 2 * learning.agent.sampler.cadence.updates, rtol=0.01)


@pytest.mark.parametrize("agent", ["iqn", "sac", "ppo"])
def test_a_network_is_the_torso_and_a_stored_run_makes_it_again(agent, tmp_path):
    run = train(agent, network=Net((5, 6)), loss=lambda standard, x=1: standard, out=tmp_path)
    shapes = [p.shape[1:] for p in jax.tree.leaves(run.params)]
    assert shapes.count((5, 6)) == {"td3": 3, "sac": 3, "ppo": 2}.get(agent, 1)
    assert run.config["network_options"] == {"hidden_sizes": [5, 6]}
    assert "hidden_sizes" not in run.config
    observations = np.ones((2, *run.spec.raw.shape))
    loaded = rljax.load(tmp_path).policy()
    assert_allclose(loaded.value(observations), run.policy().value(observations), 1e-6)


def test_a_network_that_no_file_can_describe_is_asked_for_once_its_export_is_gone(tmp_path):
    network = Net(activation=nn.gelu)
    run = train("dqn", network=network, out=tmp_path)
    (tmp_path / "policy.rljax").unlink()
    with pytest.raises(UsageError, match=f"network {HERE}:<Net> has no name.*pass it again"):
        rljax.load(tmp_path).policy()
    loaded = rljax.load(tmp_path, network=network).policy()
    assert_allclose(loaded.value(np.ones((1, 4))), run.policy().value(np.ones((1, 4))))


def test_flags_and_python_give_the_same_run_and_its_config_runs_again(tmp_path, capsys):
    flags = (
        f"--loss {HERE}:scaled --factor 2e0 --sizes 3 4 --flag --optimizer optax:adamw "
        f"--network {HERE}:Net --network-options hidden_sizes=[3] --total-steps 1200"
    )
    assert main(split(f"train dqn --env CartPole-v1 {flags} --out {tmp_path}/flags")) == 0
    assert f"loss {HERE}:scaled" in capsys.readouterr().out.splitlines()[0]
    assert main(split(f"train --config {tmp_path}/flags/config.yaml --out {tmp_path}/again")) == 0
    agent = rljax.DQN(loss=scaled, factor=2, network=Net((3,)), optimizer=optax.adamw)
    run = rljax.train(agent, "CartPole-v1", total_steps=1_200, sizes=[3, 4], flag=True)
    for folder in "flags", "again":
        loaded = rljax.load(tmp_path / folder)
        assert_trees_equal(loaded.params, run.params)
        assert loaded.config | {"optimizer": None} == run.config | {"optimizer": None}
    assert (run.config["factor"], run.config["sizes"], run.config["flag"]) == (2, [3, 4], True)


def test_a_new_agent_gets_flags_seeds_logs_and_a_stored_policy(tmp_path):
    command = "train experiments.expected_sarsa:ExpectedSarsa --env tests.probes:TwoStarts"
    flags = "--temperature 5 --num-seeds 2 --total-steps 2000 --hidden-sizes 16 --learning-rate .01"
    assert main(split(f"{command} {flags} --out {tmp_path}")) == 0
    run = rljax.load(tmp_path)
    assert (run.config["temperature"], run.summary["seeds"]) == (5, [0, 1])
    assert run.metrics[-1]["error"] < 0.1
    assert_allclose(run.policy(1).value([A, B]), [1, 5], atol=0.1)


def test_a_subclass_has_the_presets_but_keeps_its_own_defaults():
    class Mine(rljax.DQN):
        n_step: int = 2

    agent, run = Config.resolve(Mine(), {"env": "CartPole-v1"})
    assert (agent.n_step, agent.dueling, run.num_envs) == (2, True, 8)


class Normalised(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.BatchNorm(use_running_average=False)(x)


class Deaf(ExpectedSarsa):
    replaceable = ()


@pytest.mark.parametrize(
    ("agent", "settings", "message"),
    [
        ("dqn", {"network": Net(), "hidden_sizes": [8]}, "hidden_sizes has no effect with a net"),
        ("dqn", {"network_options": {"a": 1}}, "network_options has no effect"),
        ("dqn", {"network": Net, "network_options": {"a": 1}}, "unexpected keyword argument 'a'"),
        ("dqn", {"network": "MyNet"}, "should be module:name"),
        ("dqn", {"network": f"{HERE}:Nett"}, "no attribute 'Nett'"),
        ("dqn", {"network": 3}, "should be a flax.linen.Module"),
        (
            "dqn",
            {"network": Normalised()},
            "changes its statistics while it acts.*parameter `train`",
        ),
        ("dqn", {"network": nn.Sequential([jnp.sum])}, r"\[batch, features\], not \(\)"),
        ("dqn", {"optimizer": optax.sgd(1), "learning_rate": 1}, "learning_rate has no effect"),
        ("dqn", {"optimizer": optax.sgd, "max_grad_norm": 1}, "max_grad_norm has no effect"),
        ("dqn", {"optimizer": partial(optax.sgd, learning_rate=1)}, "takes learning_rate"),
        ("dqn", {"optimizer": None}, "should be an optax.GradientTransformation"),
        ("dqn", {"optimizer": "adamm"}, "Did you mean adam?"),
        ("ddpg", {"optimizer": optax.sgd(1), "critic_learning_rate": 1}, "critic_learning_rate"),
        ("dqn", {"loss": lambda batch: batch.reward, "double": True}, "double has no effect"),
        ("pqn", {"loss": lambda batch: batch.reward, "q_lambda": 1}, "q_lambda has no effect"),
        ("dqn", {"loss": lambda standard: standard.mean()}, r"one value per sample.*not \(\)"),
        ("dqn", {"loss": lambda standard: None}, "not NoneType"),
        ("dqn", {"loss": lambda btach: 0}, "Did you mean batch?"),
        ("dqn", {"loss": lambda batch, gamma=0.9: 0}, "gives a default to gamma"),
        ("dqn", {"loss": lambda batch, seed=1: 0}, "Every run has an option called seed"),
        ("dqn", {"loss": scaled, "factr": 1}, "Did you mean factor?"),
        ("dqn", {"loss": scaled, "factor": "high"}, "Bad factor 'high'"),
        ("dqn", {"loss": "nowhere:loss"}, "Cannot import the loss"),
        ("dqn", {"loss": lambda standard: (standard, {"loss": 1})}, "loss is already logged"),
        ("dqn", {"loss": lambda standard: (standard, {"step": 1})}, "step is already logged"),
        ("ddpg", {"loss": lambda batch: batch.reward}, "one or more of critic, actor"),
        (Deaf(), {"loss": zero}, "loss has no effect unless the agent lists it"),
        (Deaf(), {"transforms": [zero]}, "transforms has no effect unless the agent lists it"),
        (ExpectedSarsa(), {"preset": "paper"}, "has no paper preset"),
        (f"{HERE}:Net", {}, "should be a subclass"),
    ],
)
def test_a_part_that_cannot_take_effect_is_refused(agent, settings, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        rljax.train(agent, control_env(agent), out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_a_fault_in_the_users_module_keeps_its_traceback(tmp_path, monkeypatch):
    (tmp_path / "broken_idea.py").write_text("import a_missing_library")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="a_missing_library"):
        rljax.DQN(loss="broken_idea:loss")


def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    class Torso(nn.Module):
        @nn.compact
        def __call__(self, x: Unimported) -> Unimported:  # noqa: F821
            return nn.Dense(3)(x)

    def env(unused: Unimported = None):  # noqa: F821
        return TwoStarts()

    def loss(standard: Unimported):  # noqa: F821
        return standard, {"own": jnp.float32(7)}

    run = harness.train("dqn", env, network=Torso(), loss=loss, total_steps=200, out=tmp_path / "x")
    assert run.metrics[-1]["own"] == 7
