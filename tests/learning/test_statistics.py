"""A network may hold statistics and drop units while it is trained, and at no other time."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax import UsageError
from rljax.trees import named
from tests.backends import Device
from tests.hand_made import Learning
from tests.harness import assert_trees_equal, each_algorithm, train
from tests.run.test_resume import Walk


class Normed(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        passes = self.variable("counts", "passes", jnp.zeros, (), jnp.int32)
        if train:
            passes.value += 1
        return nn.Dense(3)(nn.BatchNorm(not train, momentum=0.75)(x))


class Dropping(nn.Module):
    @nn.compact
    def __call__(self, x, *action, train):
        return nn.Dropout(0.5, deterministic=not train)(jnp.ones((len(x), 64)))


def found(tree, ending):
    return [x for name, x in named(tree).items() if name.endswith(ending)]


def test_statistics_follow_the_batch_and_a_target_follows_them():
    def noting(batch, standard):
        return standard, {"mean": batch.observation[:, 0, 0].mean()}

    learning = Learning("dqn", network=Normed(), loss=noting, target_update_period=1, tau=0.5)
    first, second = learning.learn(2)["mean"]
    online = [0.25 * first, 0.75 * 0.25 * first + 0.25 * second]
    state = learning.state
    assert_allclose(found(state.params, "mean")[0][0], online[1], rtol=1e-5)
    assert_allclose(found(state.target_params, "mean")[0][0], online[0] / 4 + online[1] / 2, 1e-5)
    assert found(state.params, "passes") == found(state.target_params, "passes") == [2]
    assert not found(state.opt_state, "mean"), "statistics are not optimised"


@each_algorithm
def test_each_network_is_in_training_only_for_its_own_updates(agent):
    learning = Learning(agent, network=Normed())
    learning.learn()
    # In order: TD3's actor and critics, and PPO's two torsos, whose curiosity has its own.
    expected = {"dqn": [1], "pqn": [1], "td3": [1, 2, 2], "sac": [1, 1, 1], "ppo": [4, 4, 4]}
    assert found(learning.state.weights, "passes") == expected[agent]


def test_dropout_differs_between_critics_passes_and_updates_and_is_off_in_targets():
    def noting(batch, online, target):
        step = batch.observation, batch.action
        first, again, other = (x.features(*step) for x in (online.critic, *online.critics))
        alike = {"again": (first == again).mean(), "other": (first == other).mean()}
        rest = {"kept": (first > 0).mean(), "target": target.critic.features(*step).min()}
        return {"actor": 0 * batch.reward}, alike | rest

    metrics = Learning("sac", critic_network=Dropping(), loss=noting).learn(3)
    assert_allclose([metrics[name] for name in ("again", "other", "kept")], 0.5, atol=0.1)
    assert len(set(metrics["kept"])) == 3
    assert metrics["target"].tolist() == [1, 1, 1]


class Both(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dropout(0.2, deterministic=not train)(Normed()(x, train))


def test_checkpoints_warm_starts_and_policy_files_carry_statistics(tmp_path):
    env, settings = Device(Walk()), {"network": Both(), "anneal_learning_rate": False}
    whole = train("dqn", env, total_steps=120, **settings)
    train("dqn", env, total_steps=60, out=tmp_path, **settings)
    run = rljax.resume(tmp_path, env=env, total_steps=120, progress=False)
    assert_trees_equal(run.weights, whole.weights)

    x = np.linspace(-1, 1, 3, dtype=np.float32)[:, None] * np.ones(run.spec.raw.shape, "f4")[None]
    values = rljax.load_policy(tmp_path / "policy.rljax").value(x)
    assert_allclose(values, whole.policy().value(x), rtol=1e-5)
    found(whole.params, "mean")[0][:] = 0
    assert abs(values - whole.policy().value(x)).max() > 1e-3

    seen = []
    note = [lambda progress: seen.append(jax.device_get(progress.state.agent.target_params))]
    warm = train("dqn", env, total_steps=4, warm_start=run, callbacks=note, **settings)
    assert_trees_equal([warm.params, seen[0]], [run.params] * 2)


class Always(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dropout(0.5, deterministic=False)(x)


class Sowing(nn.Module):
    def __call__(self, x):
        self.sow("notes", "x", x)
        return x


@pytest.mark.parametrize(
    ("network", "message"),
    [(Always(), "Always draws random numbers.*parameter `train`"), (Sowing(), "as `sow` does")],
)
def test_a_network_that_could_not_act_or_be_stored_is_refused(network, message):
    with pytest.raises(UsageError, match=message):
        train("dqn", "CartPole-v1", network=network)
