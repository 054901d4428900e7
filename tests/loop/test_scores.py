"""The score is that of the policy that was trained, on all that it could see, summed exactly."""

import re

import flax.linen as nn
import jax
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax import UsageError
from rljax.envs import DiscreteActions, EnvSpec, Field
from rljax.learning.architecture import torso
from rljax.policy.stablehlo import Programs
from tests.backends import Device, Rule
from tests.harness import make_trainer, train


class Dimes(Rule):
    def begin(self, coin):
        return 0 * coin

    def move(self, state, action):
        return state, 0.1, False, False


def test_long_sums_lose_nothing():
    def loss(standard):
        return standard, {"dime": 0.1}

    settings = {"num_envs": 1, "total_steps": 100_001, "log_every": 100_001, "eval_episodes": 1}
    settings |= {"max_episode_steps": 100_000, "batch_size": 1, "hidden_sizes": [], "gamma": 1}
    run = train("dqn", Device(Dimes()), loss=loss, **settings)
    (row,) = run.metrics
    sums = [row[name] for name in ("episode_return", "eval_return", "eval_discounted_return")]
    assert_allclose([*sums, 1e5 * row["dime"]], 10_000, rtol=3e-7)


class Alternate(Rule):
    """Pays for each change of action, in 20 steps that all look alike. Greedy play earns 0."""

    def __init__(self, continuous=False):
        if continuous:
            self.action_space = spaces.Box(-1, 1, ())

    def begin(self, coin):
        return 0 * coin

    def show(self, state):
        return 0 * super().show(state)

    def move(self, state, action):
        side = 2.0 * (action > 0) - 1
        return side, 1.0 * (side == -state), False, False


class Own(nn.Module):
    def __call__(self, x):
        return x


@pytest.mark.parametrize(
    ("agent", "settings"), [("a2c", {}), ("ppo", {"network": Own()}), ("sac", {})]
)
def test_a_stochastic_policy_is_sampled_unless_the_user_says_greedy(agent, settings, tmp_path):
    """A fair coin changes sides at half of its 19 chances."""
    env = Device(Alternate(continuous=agent == "sac"))
    settings = settings | {"max_episode_steps": 20, "eval_episodes": 200, "total_steps": 4}
    run = train(agent, env, num_seeds=2, out=tmp_path / "run", **settings)
    assert_allclose(run.summary["eval_returns"], 9.5, atol=0.7)
    loaded = rljax.load(run.path, env=env)
    first = loaded.evaluate(200).returns
    assert_allclose(first.mean(), 9.5, atol=0.5)
    assert_array_equal(loaded.evaluate(200).returns, first)
    assert len({row.tobytes() for row in first}) == 2
    assert loaded.evaluate(5, greedy=True).max == 0
    policy, blank = rljax.load_policy(run.path / "policy.rljax"), np.zeros((400, 1))
    assert len(set(policy(blank).tolist())) == 1
    assert_allclose((policy.sampling(3)(blank) > 0).mean(), 0.5, atol=0.1)
    rljax.report(run.path, out=tmp_path / "page.html", progress=False)
    assert "sampled evaluation" in (tmp_path / "page.html").read_text()


def test_a_greedy_policy_cannot_be_sampled():
    with pytest.raises(UsageError, match="eval_greedy has no effect on dqn"):
        train("dqn", "CartPole-v1", eval_greedy=False)


@pytest.mark.parametrize(
    ("shape", "encoder"),
    [
        *(((50, 40), encoder) for encoder in ("nature", "small", "impala")),
        *(((37, 43, 3), "nature"), ((84, 84), "small")),
        *(((19, 19, 3), "nature"), ((2, 17, 30), "nature"), ((7, 8, 2), "nature")),
    ],
    ids=str,
)
def test_every_entry_of_a_picture_can_move_the_features(shape, encoder):
    field = Field(shape, "float32")
    spec = EnvSpec("picture", field, field, DiscreteActions(2))
    network = torso(rljax.DQN(encoder=encoder, precision="float32"), spec, (8,))
    x = jax.random.normal(jax.random.key(0), (4, 1, *shape))
    params = jax.jit(network.init)(jax.random.key(1), x)
    grad = jax.jit(jax.grad(lambda x: network.apply(params, x).sum()))(x)
    assert (np.abs(grad).sum((0, 1)) > 0).all()


@pytest.mark.parametrize(
    ("agent", "env", "settings"),
    [
        ("rainbow", "Pong-v5", {"precision": "float32", "buffer_size": 100}),
        ("ppo+continuous", "Pendulum-v1", {}),
    ],
)
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_float32_is_float32_on_an_accelerator(agent, env, settings, platform, monkeypatch):
    trainer = make_trainer(agent, env, **settings)
    loop = trainer.loop
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    jax.clear_caches()
    traced = jax.jit(lambda state: loop.learn(loop.act(state)[0])).trace(trainer.shapes)
    matmuls = re.findall(r"dot_general .*", traced.lower(lowering_platforms=(platform,)).as_text())
    assert len(matmuls) > 10
    assert [line for line in matmuls if "[HIGHEST, HIGHEST]" not in line] == []


def test_a_built_in_networks_file_needs_no_program_and_your_own_only_its_code(
    tmp_path, monkeypatch
):
    x, file = np.linspace(-1, 1, 8).reshape(2, 4), tmp_path / "policy.rljax"
    monkeypatch.setattr(Programs, "read", lambda *_: None)  # as on another jax
    run = train("c51", "CartPole-v1", total_steps=40, loss=lambda standard: standard)
    run.export(file)
    assert_allclose(rljax.load_policy(file).value(x), run.policy().value(x), rtol=1e-5)
    run = train("dqn", "CartPole-v1", total_steps=40, network=Own())
    run.export(file)
    with pytest.raises(UsageError, match=r"made on 20.*Pass that to load_policy as network="):
        rljax.load_policy(file)
    loaded = rljax.load_policy(file, network=f"{__name__}:Own")
    assert_allclose(loaded.value(x), run.policy().value(x), rtol=1e-5)
