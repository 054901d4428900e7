import json
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import flax.linen as nn
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal

import rljax
from rljax import TrainingError, UsageError
from tests.envs.worker_envs import LATE, Signalling
from tests.harness import assert_trees_equal, each_algorithm, probe, train
from tests.probes import A, Endless, Recording


@pytest.mark.parametrize(
    ("agent", "env", "steps", "lowest"),
    # Random play scores about 22, 22 and -1,200. The benchmarks have the full budgets.
    [
        ("dqn", "CartPole-v1", 24_000, 100),
        ("pqn", "CartPole-v1", 200_000, 200),
        ("ddpg", "Pendulum-v1", 12_000, -400),
    ],
)
@pytest.mark.usefixtures("optimised")
def test_the_presets_learn(agent, env, steps, lowest):
    run = rljax.train(agent, env, total_steps=steps, num_seeds=3, progress=False)
    assert np.median(run.summary["eval_returns"]) > lowest


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"num_seeds": 2, "seed": 7, "log_every": 100, "eval_every": 150, "eval_episodes": 3}
    out = tmp_path_factory.mktemp("run")
    return train("dqn", "CartPole-v1", out=out, total_steps=298, frame_stack=3, **settings)


def test_the_folder_holds_the_whole_run(run):
    names = {"config.yaml", "metrics.jsonl", "summary.json", "checkpoints", "curve.png"}
    assert {path.name for path in run.path.glob("[!.]*")} == names | {"policy.rljax", "tensorboard"}
    loaded = rljax.load(run.path)
    assert (loaded.summary, loaded.metrics, loaded.spec) == (run.summary, run.metrics, run.spec)
    assert loaded.config == run.config
    assert_trees_equal(loaded.params, run.params)
    assert (run.summary["steps"], run.summary["updates"]) == (300, 300 - 16)
    assert 0 < run.summary["compile_seconds"] < run.summary["seconds"]
    rows = [(row["step"], "eval_return" in row) for row in run.metrics if row["seed"] == 8]
    assert rows == [(100, False), (152, True), (200, False), (300, True)]
    assert run.summary["eval_returns"] == [row["eval_return"] for row in run.metrics[-2:]]
    assert_array_equal(loaded.evaluate(episodes=4).returns, run.evaluate(episodes=4).returns)


def test_a_policy_checks_its_input(run):
    assert run.policy()(np.zeros((5, 3, 4))).shape == (5,)
    with pytest.raises(UsageError, match=r"shape \(batch, 3, 4\), not \(3, 4\)"):
        run.policy()(np.zeros((3, 4)))
    with pytest.raises(UsageError, match="Bad index 2"):
        run.policy(2)


def test_a_policy_stacks_single_frames_and_restarts_where_first(run):
    policy, state = run.policy(), None
    for time, first in enumerate([None, None, [False, True], None]):
        actions, state = policy.step(np.full((2, 4), time), state, first)
    assert state.frames[..., 0].tolist() == [[1, 2, 3], [2, 2, 3]]
    assert_array_equal(actions, policy(state.frames))


class Pictures(Endless):
    observation_space = spaces.Box(0, 255, (40, 38, 3), np.uint8)

    def start(self):
        return self.observation_space.sample()

    def move(self, action):
        return self.start(), 1.0, self.time == 5, False


@pytest.mark.parametrize(
    ("agent", "env", "backend"),
    [
        ("dqn", "FrozenLake-v1", "envpool"),
        ("pqn", "gymnasium.envs:FrozenLake-v1", "gymnasium"),
        ("ddpg", partial(Pictures, continuous=True), "auto"),
        ("dqn", "tests.run.test_training:Pictures", "auto"),
    ],
)
def test_discrete_and_image_observations_train(agent, env, backend):
    few = {} if agent == "pqn" else {"steps_per_update": 8, "batch_size": 4}
    run = train(agent, env, backend=backend, total_steps=40, eval_episodes=2, **few)
    assert run.summary["updates"] > 0
    assert ("Convolution_0" in str(jax.tree.structure(run.params))) == (backend == "auto")


class Faulty(Endless):
    def __init__(self, fault, continuous=False):
        super().__init__(continuous)
        self.fault = fault

    def move(self, action):
        return self.fault() if self.time == 30 else super().move(action)


HUGE = np.finfo(np.float32).max  # finite, unlike its square


@each_algorithm
def test_a_loss_that_is_not_finite_fails_the_run_and_spares_the_weights(agent, tmp_path):
    env = partial(probe(agent, Faulty), lambda: (A, HUGE, False, False))
    squared = {"huber_delta": None} if agent == "dqn" else {}
    with pytest.raises(TrainingError, match=r"seed 0: \w+ was not finite at step 1[23]\d"):
        train(agent, env, out=tmp_path, normalize_rewards=agent == "ppo", **squared)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(rljax.load(tmp_path).params))
    assert "NaN" not in (tmp_path / "metrics.jsonl").read_text()


def test_a_failed_seed_keeps_its_last_good_weights_while_the_others_go_on():
    faults = iter([None, lambda: (A, HUGE, False, False), lambda: (A, 1.0, False, False)])
    weights = {}

    def keep(progress):
        weights[progress.step] = jax.tree.map(np.array, progress.state.weights)

    settings = {"num_seeds": 2, "num_envs": 1, "total_steps": 100, "log_every": 32}
    settings["normalize_rewards"] = False
    with pytest.warns(RuntimeWarning, match=r"seed 0: (loss|grad_norm) was not finite at step 33"):
        after = train("pqn", lambda: Faulty(next(faults)), callbacks=[keep], **settings)
    before = replace(after, weights=weights[32])
    assert_trees_equal(after.policy(0).weights["params"], before.policy(0).weights["params"])
    assert after.weights["moments"]["0"]["count"].tolist() == [33, 100]
    assert after.policy(1).value([A]) > before.policy(1).value([A])


def test_one_failed_seed_leaves_the_others_training_and_sends_no_nan():
    made = []

    class Root(nn.Module):
        def __call__(self, x):
            return jnp.sqrt(x)

    def make():
        made.append(Recording(spaces.Box(2, 6, (1,))))
        sign = -1 if len(made) == 2 else 1  # the first is only inspected
        return gymnasium.wrappers.TransformObservation(made[-1], lambda x: sign * x, None)

    settings = {"num_seeds": 2, "num_envs": 1, "learning_starts": 0}
    with pytest.warns(RuntimeWarning, match="seed 0: action was not finite at step 0"):
        run = train("ddpg", make, network=Root(), normalize_observations=False, **settings)
    assert [failure["seed"] for failure in run.summary["failures"]] == [0]
    assert_array_equal(made[1].actions, [[4]] * 199)
    assert run.policy(1).value([A]) > 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_run_before_it_takes_effect(number, tmp_path):
    def handler(*_):
        raise KeyboardInterrupt(json.loads((tmp_path / "summary.json").read_text())["status"])

    previous = signal.signal(number, handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="interrupted"):
            train(
                "tabular-q",
                partial(Signalling, number),
                num_envs=1,
                total_steps=10**9,
                out=tmp_path,
            )
    finally:
        signal.signal(number, previous)
    assert rljax.load(tmp_path).summary["steps"] >= LATE


def test_the_process_then_dies_of_that_signal(tmp_path):
    flags = f"--env {Signalling.__module__}:Signalling --env-options number={int(signal.SIGTERM)}"
    flags += " --num-envs 1 --total-steps 1e9 --backend gymnasium"
    command = [
        sys.executable,
        "-m",
        "rljax",
        "train",
        "tabular-q",
        *flags.split(),
        "--out",
        tmp_path,
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=200)
    assert done.returncode == -signal.SIGTERM
    assert rljax.load(tmp_path).summary["status"] == "interrupted"


SHARED = Endless()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (SHARED, "a function that returns"),
        (lambda: SHARED, "same env each time"),
        (list, "returned list"),
    ],
)
def test_an_env_must_be_made_afresh_by_a_function(env, message):
    with pytest.raises(UsageError, match=message):
        train("dqn", env)


def test_a_run_that_cannot_start_leaves_its_folder_free(tmp_path):
    class Unstartable(Endless):
        def start(self):
            raise ConnectionError

    with pytest.raises(rljax.EnvError, match="ConnectionError in reset"):
        train("dqn", Unstartable, out=tmp_path)
    assert not list(tmp_path.iterdir())
