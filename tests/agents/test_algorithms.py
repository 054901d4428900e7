"""What is particular to each algorithm."""

from fractions import Fraction
from functools import partial

import flax.linen as nn
import jax
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

import rljax
from rljax.agents import Observed
from tests.hand_made import Learning
from tests.harness import assert_trees_equal, make_trainer, run_loop, train
from tests.probes import FourStarts, Recording, TwoStarts


def recorded_actions(agent, space, **settings):
    """What two envs were sent, `[env, step, ...]`, by an agent that does not learn."""
    made = []

    def make():
        made.append(Recording(space))
        return made[-1]

    train(agent, make, num_envs=2, learning_starts=0, steps_per_update=1e6, **settings)
    return np.array([env.actions for env in made[1:]])  # the first is only tried


WIDE_AND_NARROW = spaces.Box(np.float32([-100, 0]), np.float32([100, 0.01]))


@pytest.mark.parametrize(
    ("noise", "spread", "memory"),
    [
        ({"noise": "gaussian"}, 0.1, 0),
        ({"noise": "ornstein-uhlenbeck", "noise_theta": 0.4}, 0.1 / np.sqrt(1 - 0.6**2), 0.6),
        # It is held for a second step one time in five, so one pair of steps in six is alike.
        ({"noise": "gaussian", "noise_hold": 2}, 0.1, 1 / 6),
    ],
)
def test_noise_is_independent_and_in_proportion_to_each_range(noise, spread, memory):
    actions = recorded_actions("ddpg", WIDE_AND_NARROW, total_steps=6_000, noise_sigma=0.1, **noise)
    assert_allclose(actions.std(1), [[100 * spread, 0.005 * spread]] * 2, rtol=0.1)
    series = actions.swapaxes(1, 2).reshape(4, -1)
    assert_allclose(np.corrcoef(series), np.eye(4), atol=0.1)
    assert_allclose([np.corrcoef(x[1:], x[:-1])[0, 1] for x in series], memory, atol=0.1)


def test_ornstein_uhlenbeck_noise_restarts_with_each_episode():
    actions = recorded_actions(
        "ddpg", spaces.Box(-1, 1, (1,)), total_steps=6_000, max_episode_steps=4,
        noise="ornstein-uhlenbeck", noise_theta=0, noise_sigma=0.05,
    )  # fmt: skip
    # With no decay it is a random walk, whose spread grows with the root of the episode's age.
    assert_allclose(actions.reshape(2, -1, 4).std(1), [0.05 * np.sqrt([1, 2, 3, 4])] * 2, rtol=0.12)


def test_epsilon_falls_linearly_and_then_stays():
    actions = recorded_actions(
        "dqn",
        spaces.Discrete(100, start=5),
        total_steps=6_000,
        epsilon_steps=4_000,
        epsilon_end=0.2,
    )
    assert (actions.min(), actions.max()) == (5, 104)
    explored = actions != np.bincount(actions.ravel()).argmax()
    assert_allclose(
        [part.mean() for part in np.array_split(explored, 3, 1)], [0.8, 0.4, 0.2], atol=0.05
    )


@pytest.mark.parametrize(("layer", "inputs"), [(0, [4, 8, 16, 32]), (2, [3, 8, 17, 32])])
def test_the_action_joins_the_critic_at_the_chosen_layer(layer, inputs):
    trainer = make_trainer(
        "ddpg", "Pendulum-v1", critic_hidden_sizes=(8, 16, 32), action_layer=layer
    )
    critic = jax.tree.leaves(trainer.shapes.agent.params["critic"])
    assert sorted(p.shape[1] for p in critic if p.ndim == 3) == inputs


def test_the_target_network_is_copied_every_period():
    learning = Learning("dqn", tau=1, target_update_period=3)
    online = [learning.state.params]
    for updates in range(1, 9):
        learning.learn()
        online.append(learning.state.params)
        assert_trees_equal(learning.state.target_params, online[updates // 3 * 3])
    assert len({jax.tree.leaves(params)[0].tobytes() for params in online}) == 9


def test_ddpg_targets_follow_by_polyak_averaging():
    learning = Learning("ddpg", tau=0.25)
    for _ in range(3):
        before = learning.state.target_params
        learning.learn()
        expected = jax.tree.map(lambda a, b: 0.75 * a + 0.25 * b, before, learning.state.params)
        assert_trees_equal(learning.state.target_params, expected, 1e-6)


@pytest.mark.parametrize("agent", ["td3", "sac"])
def test_an_actor_learns_once_for_each_few_updates_of_its_critics(agent):
    learning = Learning(agent, policy_delay=3)
    learning.learn(2)
    counts = {name: state[0].count for name, state in learning.state.opt_state.items()}
    assert counts == {"critic": 6, "actor": 2} | ({"temperature": 2} if agent == "sac" else {})
    # 4 envs make 2 updates due at each of their steps.
    assert learning.agent.sampler.cadence[1:] == (Fraction(2, 3), 3)


class Echo(nn.Module):
    def __call__(self, observation, action):
        return action


def test_td3_takes_its_targets_at_a_smoothed_action():
    learning = Learning("td3", critic_network=Echo(), target_noise_clip=0.3, batch_size=10_000)
    actor = jax.tree.map(np.zeros_like, learning.state.params["actor"])
    actor["params"]["head"]["Dense_0"]["bias"] += np.arctanh(0.9)
    target = learning.state.target_params | {"actor": actor}
    learning.learner = learning.learner._replace(
        agent=learning.state._replace(target_params=target)
    )
    q = learning.prepared()["outputs"]
    # A normal number is above 0.5 with chance 0.309, and below -1.5 with chance 0.067.
    assert_allclose([np.mean(q == 1), np.mean(q < 0.6001), q.min()], [0.309, 0.067, 0.6], atol=0.01)


def test_only_the_critics_get_their_own_layer_norm():
    params = make_trainer("sac", "Pendulum-v1", critic_layer_norm=True).shapes.agent.params
    assert ["LayerNorm" in str(p) for p in (params["actor"], *params["critic"])] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("settings", "varies"),
    [
        ({"exploration": "softmax", "temperature": 1e-9}, False),
        ({"exploration": "softmax", "temperature": 9}, True),
        ({"noisy": True}, True),
    ],
)
def test_softmax_and_noisy_exploration_differ_between_envs_and_steps(settings, varies):
    learning = Learning("dqn", **settings)
    observed = Observed(np.ones((30, 1, 4), np.float32), np.zeros(30, bool), None)
    act = jax.jit(partial(learning.agent.act, learning.state.params, observed, learning.hyper()))
    first, second = (act(jax.random.key(step)).action for step in range(2))
    assert (len(set(first.tolist())) > 1, (first != second).any()) == (varies, varies)


def test_priorities_follow_each_transitions_error():
    # Untrained values are near 0, so the errors are the rewards: 1 from A and 5 from B.
    # The largest return is 10 units, so in those they are twice as much.
    settings = {"prioritized": True, "priority_alpha": 0.5, "learning_rate": 1e-9}
    trainer, _ = run_loop("dqn", TwoStarts, **settings)
    rows = jax.tree.map(lambda x: np.array(x[0]), trainer.state.ring.rows)
    shares = np.array(trainer.state.sampler.tree.levels[0]).ravel()[:160].reshape(40, 4)
    assert_allclose(shares, np.sqrt(2 * rows.reward[1:41]), atol=0.15)
    assert not shares[1::2].any(), "final rows"


def test_envs_that_share_an_entry_of_the_table_move_it_once():
    settings = {"learning_rate": 0.5, "anneal_learning_rate": False, "initial_value": 3}
    env = partial(FourStarts, indices=True)
    run = train("tabular-q", env, num_envs=200, total_steps=400, gamma=0.5, **settings)
    # Half way from 3 to 1, 5, 0 + 1.5 and 1 + 1.5.
    assert_allclose(run.params["q"][0].T, [[2, 4, 2.25, 2.75]] * 2, rtol=1e-5)


def test_the_critic_has_its_own_learning_rate():
    rates = {"learning_rate": 1e-3, "critic_learning_rate": 1e-2, "optimizer_epsilon": 1e-12}
    learning = Learning("ddpg", **rates)
    before, _, after = learning.state, learning.learn(), learning.state
    # Adam's first step moves each parameter by the learning rate.
    for network, rate in ("actor", 1e-3), ("critic", 1e-2):
        moves = jax.tree.map(
            lambda a, b: abs(a - b).max(), before.params[network], after.params[network]
        )
        assert_allclose(max(jax.tree.leaves(moves)), rate, rtol=0.01)


def test_pqn_targets_match_a_plain_q_lambda():
    learning = Learning("pqn", rollout_steps=12, gamma=0.9, q_lambda=0.7)
    rows, targets = learning.rows, learning.prepared()
    last = rows.age[1:] == 0
    assert rows.terminated.any()
    assert (last & ~rows.terminated[:-1]).any()

    def plain(time, env):
        reward, value = rows.reward[time + 1, env], rows.extras[time + 1, env]
        if rows.terminated[time + 1, env]:
            return reward
        if time == 11 or last[time + 1, env]:
            return reward + 0.9 * value
        return reward + 0.9 * (0.3 * value + 0.7 * plain(time + 1, env))

    for time, env in np.argwhere(~last):
        assert_allclose(targets[time, env], plain(time, env), rtol=1e-5)


@pytest.mark.parametrize(
    ("agent", "env", "settings", "message"),
    [
        ("dqn", "Pendulum-v1", {}, r"dqn needs discrete actions, but Pendulum-v1 has Box\(1,\)"),
        ("pqn", "Pendulum-v1", {}, "Try td3"),
        ("ddpg", "CartPole-v1", {}, r"continuous actions, but CartPole-v1 has Discrete\(2\)"),
        ("dqn", "CartPole-v1", {"buffer_size": 10, "n_step": 5}, "at least 48"),
        ("pqn", "CartPole-v1", {"num_minibatches": 7}, "should divide"),
        ("pqn", "CartPole-v1", {"rollout_steps": 7, "overlap": True}, "cannot spread"),
        ("ddpg", "Pendulum-v1", {"action_layer": 2}, "none of the critic's 2 hidden layers"),
        ("ddpg", "Pendulum-v1", {"noise": "gaussian", "noise_theta": 0.2}, "no effect"),
        ("dqn", "CartPole-v1", {"encoder": "impala"}, "shows no images"),
        ("c51", "CartPole-v1", {"v_min": 5, "v_max": 5}, "should be below v_max"),
        ("dqn", "CartPole-v1", {"munchausen": True, "double": True}, "double has no effect"),
        ("dqn", "CartPole-v1", {"priority_alpha": 1}, "unless prioritized"),
        ("dqn", "CartPole-v1", {"temperature": 1}, "unless exploration is softmax"),
        ("rainbow", "CartPole-v1", {"epsilon_end": 0.1}, "while noisy does the exploring"),
        ("dqn", "CartPole-v1", {"preset": "atari-100k"}, "dqn has no atari-100k preset"),
        ("tabular-q", "CartPole-v1", {}, "needs Discrete observations"),
        ("tabular-q", "Taxi-v4", {"hidden_sizes": [8]}, "no effect on a table"),
        ("sac", "Pendulum-v1", {"learn_temperature": False, "target_entropy": 0}, "no effect"),
        ("ppo", "CartPole-v1", {"memory_size": 8}, "unless recurrent"),
        ("ppo", "CartPole-v1", {"recurrent": "lstm", "sequence_length": 7}, "should divide both"),
        ("ppo", "CartPole-v1", {"batch_size": 10**6}, "larger than a rollout"),
        ("ppo", "CartPole-v1", {"batch_size": 8, "num_minibatches": 2}, "beside batch_size"),
        ("ppo", "FrozenLake-v1", {"normalize_observations": True}, "needs a Box"),
        ("a2c", "CartPole-v1", {"clip_value": True}, "while clip is none"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(agent, env, settings, message):
    with pytest.raises(rljax.UsageError, match=message):
        rljax.train(agent, env, total_steps=64, **settings)
