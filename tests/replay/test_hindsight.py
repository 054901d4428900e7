from collections import Counter
from functools import partial

import envpool
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax.envs import EnvFactory, EnvOptions
from rljax.run.goal_check import checked_goals
from tests.harness import run_loop, train

PIT = -2


class Line(gymnasium.Env):
    """A walk towards a goal, which pays -1 until it is there. Falling in the pit ends it.

    It also shows its episode and its step. Its methods take only one pair of NumPy goals.
    """

    observation_space = spaces.Dict(
        observation=spaces.Box(0, 1e6, (2,)),
        achieved_goal=spaces.Box(-9, 9, (1,)),
        desired_goal=spaces.Box(-9, 9, (1,)),
    )
    ends_at_goal, episode = True, 0

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal, self.time = 0, self.np_random.integers(2, 4), 0
        self.episode += 1
        return self.shown(), {}

    def step(self, action):
        self.place += 1 if np.sum(action) > 0 else -1
        self.time += 1
        reached = self.place == self.goal
        terminated = self.place == PIT or (reached and self.ends_at_goal)
        return self.shown(), reached - 1.0, terminated, self.time == 7, {}

    def shown(self):
        parts = [self.episode, self.time], [self.place], [self.goal]
        names = "observation", "achieved_goal", "desired_goal"
        return dict(zip(names, map(np.float32, parts), strict=True))

    def compute_reward(self, achieved, desired, info):
        return np.array_equal(achieved, desired) - 1.0  # which is False for a tracer


class Declared(Line):
    def compute_terminated(self, achieved, desired, info):
        return self.ends_at_goal and np.array_equal(achieved, desired)


class GoesOn(Line):
    ends_at_goal = False


class Batched(Declared):
    calls = Counter()  # noqa: RUF012

    def compute_reward(self, achieved, desired, info):
        Batched.calls[np.shape(achieved)[:-1]] += 1
        return -np.any(np.asarray(achieved) != desired, -1).astype(float)


class Traceable(Line):
    def compute_reward(self, achieved, desired, info):
        return -1.0 * (achieved != desired).any(-1)


def goals_of(env, **options):
    return checked_goals(EnvFactory(EnvOptions(env=env, **options)))


def sampled(env, **settings):
    """A large batch from a ring that has wrapped, and the ring's walks by env and episode."""
    settings |= {"hindsight": True, "n_step": 3, "gamma": 0.5, "batch_size": 4_096}
    settings |= {"buffer_size": 200, "total_steps": 320, "learning_starts": 10_000}
    settings |= {"epsilon_hold": 1}
    raw = {"normalize_observations": False, "normalize_rewards": False}
    program, _ = run_loop("dqn", env, **settings | raw)
    state, loop = program.state, program.loop
    rows, own = jax.tree.map(lambda x: x[0], (state.ring.rows, state.sampler))
    ring = type(state.ring)(rows, state.ring.count, state.ring.frame_shapes, 1)
    hyper = loop.hyper({}, ring.count, 0)
    choose = jax.jit(lambda: loop.agent.sampler.choose(own, ring, None, hyper, jax.random.key(0)))
    walks, frames = {}, jax.device_get(rows.frame)
    for slot, env_index in np.ndindex(rows.age.shape):
        episode, time = frames["observation"][slot, env_index]
        place, goal = (frames[x][slot, env_index, 0] for x in ("achieved_goal", "desired_goal"))
        walks.setdefault((env_index, episode), {"goal": goal})[int(time)] = place
    return jax.device_get(choose()[0]), walks


@pytest.mark.parametrize("env", [Declared, Line, GoesOn])
def test_each_transition_is_what_the_env_would_have_given_for_its_goal(env):
    batch, walks = sampled(env, reward_scale=2)
    kinds = set()
    for i in np.flatnonzero(batch.weight):
        episode, time = batch.observation["observation"][i, 0]
        walk, goal = walks[batch.index[i, 1], episode], batch.observation["desired_goal"][i, 0, 0]
        later = [walk[t] for t in range(int(time) + 1, 8) if t in walk]
        assert goal == walk["goal"] or goal in later
        total, steps, ended = 0, 0, False
        while steps < min(3, len(later)) and not ended:
            place = later[steps]
            total += 0.5**steps * -2 * (place != goal)
            steps, ended = steps + 1, place == PIT or (place == goal and env.ends_at_goal)
        assert (batch.reward[i], batch.gamma[i], batch.terminated[i]) == (total, 0.5**steps, ended)
        assert batch.next_observation["observation"][i, 0, 1] == time + steps
        assert batch.next_observation["desired_goal"][i, 0, 0] == goal
        kinds.add((steps, bool(ended)))
    assert {(1, True), (2, True), (1, False), (3, False)} <= kinds


def test_goals_come_evenly_from_the_rest_of_the_episode_for_the_share_that_is_asked():
    batch, walks = sampled(Declared, hindsight_share=0.6)
    found, expected = Counter(), Counter()
    for i in np.flatnonzero(batch.weight):
        episode, time = batch.observation["observation"][i, 0]
        walk = walks[batch.index[i, 1], episode]
        later = [walk[t] for t in range(int(time) + 1, 8) if t in walk]
        found[batch.observation["desired_goal"][i, 0, 0]] += 1
        expected[walk["goal"]] += 0.4
        for place in later:
            expected[place] += 0.6 / len(later)
    for goal, count in expected.items():
        assert abs(found[goal] - count) < 4 * count**0.5


def test_a_reward_is_traced_if_it_can_be_and_else_asked_for_once_for_a_batch_of_all_seeds():
    pairs = jnp.zeros((2, 5, 1)), jnp.arange(10.0).reshape(2, 5, 1)
    assert "callback" not in str(jax.make_jaxpr(jax.vmap(goals_of(Traceable)))(*pairs))
    goals = goals_of(Batched)
    Batched.calls.clear()
    reward, terminated, _ = jax.jit(jax.vmap(goals))(*pairs)
    assert_array_equal(reward.ravel(), [0] + [-1] * 9)
    assert_array_equal(terminated.ravel(), [True] + [False] * 9)
    assert Batched.calls == {(10,): 1}


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("FetchReach-v4", {}),
        ("FetchReachDense-v4", {}),
        ("PointMaze_Open-v3", {"continuing_task": False}),
        ("PointMaze_OpenDense-v3", {}),
    ],
)
def test_the_known_rewards_are_envpools(env, options):
    pool, steps = envpool.make(env, "gymnasium", num_envs=1, **options), []
    seen, _ = pool.reset()
    for _ in range(45 if "Fetch" in env else 250):
        action = np.zeros((1, *pool.action_space.shape))
        towards = 5 * (seen["desired_goal"] - seen["achieved_goal"])
        action[:, : towards.shape[1]] = towards.clip(-0.3, 0.3)
        seen, reward, terminated, _, _ = pool.step(action)
        steps.append((seen["achieved_goal"], seen["desired_goal"], reward, terminated))
        if terminated:
            break
    achieved, desired, reward, terminated = map(np.concatenate, zip(*steps, strict=True))
    ours = goals_of(env, env_options=options)(np.float32(achieved), np.float32(desired))
    assert reward.min() < reward.max()
    assert_allclose(ours[0], reward, atol=1e-5)
    assert_array_equal(ours[1], terminated)


class Bits(gymnasium.Env):
    """The task of the paper: flip one bit at a time to match a goal."""

    size = 12
    observation_space = spaces.Dict(
        achieved_goal=spaces.MultiBinary(size), desired_goal=spaces.MultiBinary(size)
    )
    action_space = spaces.Discrete(size)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, self.size), dtype=np.int8)
        return {"achieved_goal": self.bits.copy(), "desired_goal": self.goal}, {}

    def step(self, action):
        self.bits[action] ^= 1
        reward = self.compute_reward(self.bits, self.goal, {})
        seen = {"achieved_goal": self.bits.copy(), "desired_goal": self.goal}
        return seen, reward, reward == 0, False, {"is_success": reward == 0}

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (abs(achieved - desired).sum(-1) > 0)


@pytest.mark.usefixtures("optimised")
def test_the_default_preset_learns_to_flip_bits_only_with_hindsight():
    def success(hindsight):
        settings = {"total_steps": 40_000, "max_episode_steps": 12, "diagnostics": False}
        run = rljax.train("dqn", Bits, hindsight=hindsight, progress=False, **settings)
        return run.summary["evaluation"][0]["eval_success_rate"]

    assert success(True) > 0.8 > 0.2 > success(False)


@pytest.mark.parametrize("agent", ["rainbow", "td3"])
def test_a_run_resumes_with_what_it_knew_and_both_goals_share_their_statistics(agent, tmp_path):
    env = partial(Line, agent == "td3")
    train(agent, env, hindsight=True, num_seeds=2, frame_stack=2, out=tmp_path)
    states = []
    run = rljax.resume(
        tmp_path,
        env=env,
        total_steps=204,
        progress=False,
        callbacks=[lambda x: states.append(np.array(x.state.sampler.goals_can_end))],
    )
    assert states[0].all()
    assert not run.summary["failures"]
    achieved, desired = (run.weights["moments"][index] for index in "01")
    jax.tree.map(assert_array_equal, achieved, desired)


class NeedsInfo(Line):
    def compute_reward(self, achieved, desired, info):
        return info["cost"]


class Dense(Line):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, -abs(self.place - self.goal), *rest

    def compute_reward(self, achieved, desired, info):
        return -abs(achieved - desired).sum()


class Flat(Line):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, -1, *rest

    def compute_reward(self, achieved, desired, info):
        return -1


def doubled():
    return gymnasium.wrappers.TransformReward(Line(), lambda reward: 2 * reward)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CartPole-v1", {}, "needs observations with an achieved_goal"),
        (Line, {"action_repeat": 2}, "not with action_repeat"),
        (Line, {"recurrent": "gru"}, "cannot be combined"),
        (NeedsInfo, {}, "empty info, and it raised KeyError"),
        (Dense, {}, "Give it a method compute_terminated"),
        (Flat, {}, "Give it a method compute_terminated"),
        (doubled, {}, "pays other rewards than its compute_reward"),
    ],
)
def test_an_env_whose_goals_cannot_be_changed_is_refused(env, settings, message):
    with pytest.raises(rljax.UsageError, match=message):
        train("dqn", env, hindsight=True, **settings)


def test_an_exception_in_compute_reward_ends_the_run_with_its_weights_saved(tmp_path):
    class Breaks(Batched):
        def compute_reward(self, achieved, desired, info):
            if np.shape(achieved) == (64, 1):  # only a batch for learning
                raise ZeroDivisionError
            return super().compute_reward(achieved, desired, info)

    with pytest.raises(rljax.EnvError, match="ZeroDivisionError"):
        train("dqn", Breaks, hindsight=True, out=tmp_path)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(rljax.load(tmp_path).params))
