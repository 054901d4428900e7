"""A critic's own network, any number of critics, and an encoder that they share with the actor."""

from collections import Counter
from itertools import combinations

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rljax
from rljax import UsageError
from rljax.envs import EnvSpec, Field
from rljax.learning.families.actor_critic import values
from rljax.trees import named
from tests.hand_made import Learning, spec_of
from tests.harness import assert_trees_equal, train
from tests.probes import A, Parabola


class Constant(nn.Module):
    @nn.compact
    def __call__(self, observation, action):
        return jnp.full(len(action), self.param("value", nn.initializers.normal(3), ()))


def constants(learning):
    return np.array(jax.tree.leaves(learning.state.params["critic"]))


def test_targets_take_each_subset_of_the_critics_equally_often():
    learning = Learning("sac", critic_network=Constant(), num_critics=4, target_critics=2)
    inputs = learning.task.spec.observations(1), jnp.zeros((1, 1))

    def drawn(key):
        return values(learning.agent.model.target_subset(learning.state, key), *inputs)[0]

    pairs = jax.jit(jax.vmap(drawn))(jax.random.split(jax.random.key(0), 3_000))
    counts = Counter(map(frozenset, pairs.tolist()))
    assert set(counts) == set(map(frozenset, combinations(constants(learning).tolist(), 2)))
    assert_allclose(list(counts.values()), 500, rtol=0.15)


@pytest.mark.parametrize("drawn", [None, 1])
def test_all_critics_learn_the_lowest_drawn_and_the_actor_climbs_their_lowest_or_mean(drawn):
    def noting(batch, standard):
        return standard, {"actor": standard["actor"], "critic": standard["critic"]}

    def one_step(batch):
        return batch._replace(reward=0 * batch.reward + 1, terminated=batch.terminated & False)

    settings = {"temperature": 1e-9, "gamma": 0.5, "loss": noting, "transforms": one_step}
    learning = Learning(
        "sac", critic_network=Constant(), num_critics=3, target_critics=drawn, **settings
    )
    q, metrics = constants(learning), learning.learn()
    possible = [np.square(q - 1 - 0.5 * x).sum() / 2 for x in (q if drawn else [q.min()])]
    assert np.isclose(metrics["critic"], possible, rtol=1e-5).any()
    assert_allclose(metrics["actor"], -q.mean() if drawn else -q.min(), rtol=1e-5)
    assert (constants(learning) != q).all()


class Joint(nn.Module):
    width: int = 8

    @nn.compact
    def __call__(self, observation, action):
        return nn.relu(nn.Dense(self.width)(jnp.concatenate([observation, action], -1)))


def test_a_critic_network_learns_from_the_action_and_a_stored_run_makes_it_again(tmp_path):
    own = {"critic_network": f"{__name__}:Joint", "critic_network_options": {"width": 64}}
    settings = {"learning_rate": 0.01, "learning_starts": 500, "total_steps": 3_000}
    run = train("td3", Parabola, out=tmp_path, **own, **settings)
    assert_allclose(run.policy()([A]), [[3]], atol=0.3)
    assert run.config["critic_network_options"] == {"width": 64}
    for parts in {}, {"critic_network": Joint}:
        policy = rljax.load_policy(tmp_path / "policy.rljax", **parts)
        assert_allclose(policy.value([A]), run.policy().value([A]), atol=1e-5)


def pictures():
    field = Field((8, 8, 2), "float32")
    return EnvSpec("pictures", field, field, spec_of(True).actions)


@pytest.mark.parametrize("agent", ["td3", "sac"])
def test_a_shared_encoder_is_the_only_one_and_only_the_critics_train_it(agent):
    def no_critic(batch):
        return {"critic": 0 * batch.reward}

    for loss, moves in (None, True), (no_critic, False):
        learning = Learning(agent, pictures(), shared_encoder=True, loss=loss)
        before = learning.state
        metrics = learning.learn()
        assert metrics["actor_grad_norm"] > 0
        assert (metrics["encoder_grad_norm"] > 0) == moves
        pairs = (jax.tree.leaves(x.params["encoder"]) for x in (before, learning.state))
        assert all((a != b).any() == moves for a, b in zip(*pairs, strict=True))
    assert {name.split("/")[0] for name in named(before.params) if "Conv" in name} == {"encoder"}
    assert_trees_equal(before.target_params["encoder"], before.params["encoder"])


def test_one_pass_of_a_shared_network_serves_all_critics():
    passes = []

    class Counted(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            passes.append(train)
            return nn.Dense(3)(x)

    Learning("td3", network=Counted(), shared_encoder=True, num_critics=4).learn()
    assert sum(passes) == 1


@pytest.mark.parametrize(
    ("agent", "settings", "message"),
    [
        ("sac", {"target_critics": 3}, "target_critics 3 is more than the 2"),
        ("ddpg", {"num_critics": 3}, "num_critics has no effect unless twin_critics is on"),
        ("td3", {"shared_encoder": True}, "shows no pictures"),
        ("td3", {"critic_network": Joint, "action_layer": 1}, "no effect beside critic_network"),
        ("td3", {"critic_network_options": {"width": 1}}, "no effect without critic_network"),
        ("td3", {"critic_network": nn.Dense(3)}, "should take an observation and an action"),
    ],
)
def test_critics_that_cannot_be_are_refused(agent, settings, message):
    with pytest.raises(UsageError, match=message):
        train(agent, "Pendulum-v1", **settings)
