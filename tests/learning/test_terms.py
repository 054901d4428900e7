"""Extra terms, their later steps and intrinsic rewards, and transforms of batches."""

from functools import partial
from shlex import split

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import UsageError
from rljax.agents import Term
from rljax.cli import main
from rljax.learning.custom.custom_transform import make_transform
from rljax.replay import Later, Masked, Transition
from tests.hand_made import STEPS, Learning
from tests.harness import assert_trees_equal, train

HERE = __name__


class Pull(Term):
    """Half the square of its own number's distance from `goal`."""

    goal: float = 3.0

    @nn.compact
    def __call__(self, batch):
        own = self.param("own", nn.initializers.zeros, ())
        return jnp.full_like(batch.reward, (own - self.goal) ** 2 / 2), {"own": own}


class Shrink(Term):
    def __call__(self, batch, online):
        return online.features(batch.observation).sum(1)


class Ahead(Term):
    later_steps = 4

    def __call__(self, batch):
        return batch.later.valid.sum(1).astype(float)


class First(Term):
    """Pays the first number of the observation that a step reaches."""

    def __call__(self, batch):
        return 0 * batch.reward

    def reward(self, batch):
        return batch.next_observation[:, 0, 0]


def scaled(batch, factor=2.0):
    return batch._replace(reward=factor * batch.reward)


@pytest.mark.parametrize("agent", ["pqn", "td3"])
def test_a_term_learns_its_own_parameters_at_each_update_and_leaves_the_rest_alone(agent):
    settings = {"optimizer": optax.sgd, "learning_rate": 0.5}
    plain, learning = Learning(agent, **settings), Learning(agent, terms=[Pull()], **settings)
    plain.learn()
    metrics, updates = learning.learn(), learning.agent.sampler.cadence.updates
    assert_allclose(learning.state.terms["pull"].params["params"]["own"], 3 - 3 / 2**updates)
    assert_allclose(metrics["pull_loss"], np.mean(4.5 / 4 ** np.arange(updates)))
    assert_allclose(metrics["pull_own"], np.mean(3 - 3 / 2 ** np.arange(updates)))
    assert_trees_equal(learning.state.params, plain.state.params, 1e-5)


def test_a_term_moves_the_network_as_the_same_loss_would():
    def added(standard, batch, online):
        return standard + online.features(batch.observation).sum(1)

    settings = {"prioritized": False, "max_grad_norm": None}
    own, term = Learning("dqn+all", loss=added, **settings), Learning("dqn+all", **settings)
    with_term = Learning("dqn+all", terms=Shrink, **settings)
    for learning in own, term, with_term:
        learning.learn(2)
    assert_trees_equal(with_term.state.params, own.state.params, 1e-5)
    with pytest.raises(AssertionError):
        assert_trees_equal(with_term.state.params, term.state.params, 1e-3)


def test_later_steps_stop_with_the_episode_and_with_the_ring():
    learning = Learning("dqn", terms=[Ahead()], batch_size=400, n_step=2)
    rows, batch = learning.rows, learning.choose()
    for (time, env), *later in zip(batch.index, *batch.later, strict=True):
        count = 1
        while count < 4 and time + count + 1 < STEPS and rows.age[time + count + 1, env]:
            count += 1
        times, later = time + np.minimum(np.arange(4), count - 1), Later(*later)
        assert later.valid.tolist() == [True] * count + [False] * (4 - count)
        assert_array_equal(later.action, rows.action[times, env])
        assert_array_equal(later.reward, rows.reward[times + 1, env])
        assert_array_equal(later.observation[:, 0], rows.frame[times + 1, env])
    assert set(batch.later.valid.sum(1)) == {1, 2, 3, 4}


def test_a_rollout_has_later_steps_too():
    metrics = Learning("a2c", terms=[Ahead()]).learn()
    # The first four steps of episodes with 2, 3, 5 and 19 steps, each of which a reset follows.
    assert_allclose(metrics["ahead_loss"], np.mean([2, 1, 2, 3, 2, 1, 4, 4, 3, 2, 4, 4, 4, 4]))


def test_a_rollout_gets_standardised_intrinsic_rewards():
    learning = Learning("pqn", terms=[First()], intrinsic_strength=0.3)
    rows, rollout = learning.rows, learning.choose()
    raw, valid = rows.frame[1:5, :, 0], rows.age[1:5] > 0
    expected = rows.reward[1:5] + 0.3 * (raw - raw[valid].mean()) / raw[valid].std()
    assert_allclose(rollout.reward[valid], expected[valid], atol=1e-5)


def test_an_n_step_return_sums_the_intrinsic_rewards_of_its_steps():
    settings = {"n_step": 3, "gamma": 0.5, "batch_size": 50}
    plain = Learning("td3", **settings).choose()
    learning = Learning("td3", terms=[First()], intrinsic_strength=0.3, **settings)
    rows, batch, real = learning.rows, learning.choose(), plain.weight > 0
    steps = np.round(np.log2(1 / plain.gamma[real])).astype(int)
    raw = [
        rows.frame[t + 1 : t + 1 + n, env, 0]
        for (t, env), n in zip(plain.index[real], steps, strict=True)
    ]
    mean, spread = np.concatenate(raw).mean(), np.concatenate(raw).std()
    expected = [0.3 * ((x - mean) / spread) @ 0.5 ** np.arange(len(x)) for x in raw]
    assert set(steps) == {1, 2, 3}
    assert_allclose((batch.reward - plain.reward)[real], expected, atol=1e-5)


def test_transforms_apply_in_order_before_targets_with_fresh_keys():
    def jitter(batch, key, step):
        return batch._replace(reward=batch.reward + step + jax.random.uniform(key))

    def blind(batch, key):
        return batch.map_observations(lambda x, key: 0 * x, key)

    plain = Learning("c51")
    learning = Learning("c51", transforms=[jitter, partial(scaled, factor=3), blind])
    added = [learning.choose(i).reward / 3 - plain.choose(i).reward - 20 * i for i in range(2)]
    assert np.ptp(added, axis=1).max() < 1e-4 < abs(added[0][0] - added[1][0]) < 1
    assert not np.ptp(learning.prepared()["next_logits"], axis=0).any()


def test_each_observation_is_changed_with_its_own_key_and_no_mask_is():
    seen, legal = jnp.zeros((1, 1, 1)), jnp.ones((1, 1, 2), bool)
    stacks = Masked(seen, legal)
    later = Later(*[None] * 2, jax.tree.map(lambda x: jnp.stack([x, x], 1), stacks), legal[0])
    batch = Transition(stacks, *[None] * 4, stacks, None, None, later=later)
    batch = batch.map_observations(
        lambda x, key: jax.random.normal(key, x.shape), jax.random.key(0)
    )
    every = batch.observation, batch.next_observation, batch.later.observation
    assert len({x for stacks in every for x in stacks.seen.ravel().tolist()} - {0}) == 4
    assert all(stacks.legal.all() for stacks in every)


def test_flags_and_python_store_the_same_parts_which_resume_and_warm_start(tmp_path):
    flags = f"--terms '{HERE}:Pull(goal=2.0)' --transforms '{HERE}:scaled(factor=3)'"
    small = "--total-steps 1200 --eval-episodes 0 --hidden-sizes 8"
    assert main(split(f"train dqn --env CartPole-v1 {flags} {small} --out {tmp_path}")) == 0
    stored = rljax.load(tmp_path)
    agent = rljax.DQN(terms=[Pull(2.0)], transforms=[partial(scaled, factor=3)])
    for name, text in ("terms", "Pull(goal=2.0)"), ("transforms", "scaled(factor=3)"):
        assert stored.config[name] == agent.as_dict()[name] == [f"{HERE}:{text}"]
    with pytest.raises(UsageError, match="code of the terms has changed"):
        rljax.resume(tmp_path, terms=[Pull(1.0)], total_steps=1_400)
    run = rljax.resume(tmp_path, total_steps=1_400, progress=False)
    before, after = (x.weights["terms"]["pull"]["params"]["own"] for x in (stored, run))
    assert 0 < before < after
    assert rljax.load_policy(tmp_path / "policy.rljax")(np.zeros((1, 4))).shape == (1,)
    assert rljax.results(tmp_path)[0]["status"] == "finished"

    class Other(Pull):
        pass

    start = {"warm_start": run, "hidden_sizes": [8], "total_steps": 4}
    terms = train("dqn", "CartPole-v1", terms=[Other(), Pull()], **start).weights["terms"]
    assert (terms["pull"]["params"]["own"], terms["other"]["params"]["own"]) == (after, 0)
    assert "terms" not in train("dqn", "CartPole-v1", **start).weights


def test_a_parts_secrets_and_variables_are_not_stored(monkeypatch):
    monkeypatch.setenv("PLACE", "private")

    class Fetching(Pull):
        api_key: str = ""

    text = f"{HERE}:scaled(factor='${{PLACE}}')"
    assert make_transform(text).keywords == {"factor": "private"}
    terms = [f"{HERE}:Pull(goal='${{PLACE}}')", Fetching(api_key="private")]
    transforms = [text, partial(lambda batch, token: batch, token="private")]
    stored = rljax.DQN(terms=terms, transforms=transforms).as_dict()
    assert (stored["terms"][0], stored["transforms"][0]) == (terms[0], text)
    assert "private" not in str(stored)


class Scalar(Term):
    def __call__(self, batch):
        return batch.reward.mean()


class Curious(Term):
    def __call__(self, bach): ...


@pytest.mark.parametrize(
    ("agent", "settings", "message"),
    [
        ("dqn", {"terms": [nn.Dense(1)]}, "should be a subclass of rljax.agents.Term"),
        ("dqn", {"terms": [Term]}, "needs a `__call__`"),
        ("dqn", {"terms": [Scalar()]}, r"Scalar should return a loss with one value per sample"),
        ("dqn", {"terms": [Curious()]}, "asks for 'bach'.*Did you mean batch"),
        ("dqn", {"terms": [Pull(), Pull()]}, "Two terms are called pull"),
        ("dqn", {"terms": [f"{HERE}:Pull(gaol=1)"]}, "unexpected keyword argument 'gaol'"),
        ("dqn", {"terms": [f"{HERE}:Pull(goal=1"]}, "Within brackets, put it in quotes"),
        ("dqn", {"terms": [f"{HERE}:Pull(goal=print(1))"]}, "Python's numbers, texts and lists"),
        ("dqn", {"terms": [Pull()], "intrinsic_strength": 1}, "unless a term has a reward"),
        ("tabular-q", {"terms": [Pull()]}, "no effect on a table"),
        ("dqn", {"transforms": [lambda batch, rng: batch]}, "may ask for key and step"),
        ("dqn", {"transforms": [lambda batch: batch.reward]}, "should return a batch"),
        ("dqn", {"transforms": [lambda x: x._replace(reward=1.0)]}, r"reward its shape \(32,\)"),
        ("ppo", {"transforms": [scaled]}, "returns are computed before"),
    ],
)
def test_a_term_or_transform_that_cannot_work_is_refused(agent, settings, message):
    with pytest.raises(UsageError, match=message):
        train(agent, "CartPole-v1", **settings)
