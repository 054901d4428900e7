"""A policy's episodes and a run's replay, as Minari reads them."""

from contextlib import closing
from functools import partial

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax.cli import main
from rljax.envs import EnvFactory, EnvOptions
from rljax.loop import Actor
from rljax.policy.evaluation import Evaluator
from rljax.storage import snapshot
from tests.datasets.test_reading import filled, transitions
from tests.harness import train
from tests.probes import Counting, Probe


@pytest.fixture(autouse=True)
def local_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_collected_episodes_follow_the_envs_own_physics(tmp_path, capsys):
    train("dqn", "CartPole-v1", out=tmp_path / "run", max_episode_steps=10, reward_scale=3)
    command = ["collect", str(tmp_path / "run"), "--out", str(tmp_path / "teacher-v0")]
    assert main([*command, "--episodes", "41"]) == 0
    dataset, env = minari.load_dataset("teacher-v0"), gymnasium.make("CartPole-v1").unwrapped
    assert list(minari.list_local_datasets()) == ["teacher-v0"]
    assert f"Wrote {dataset.total_steps} steps" in capsys.readouterr().out
    assert len({episode.observations[0, 0] for episode in dataset}) == 41
    for episode in dataset:
        env.reset()
        env.state = episode.observations[0].astype(float)
        seen, rewards, ended, *_ = zip(*(env.step(a) for a in episode.actions), strict=True)
        assert_allclose(episode.observations[1:], seen, atol=1e-4)
        assert_array_equal(episode.rewards, rewards)
        at_limit = np.arange(len(ended)) == 9  # where envpool counts a fall as a truncation
        assert_array_equal(episode.terminations, ended & ~at_limit)
        assert_array_equal(episode.truncations, at_limit)
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err
    assert main([*command, "--replay", "--episodes", "3"]) == 2


def test_a_replay_that_has_wrapped_is_saved_whole_and_in_the_envs_units(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "PIECE_BYTES", 300)
    settings = {"num_envs": 1, "num_seeds": 2, "buffer_size": 21, "total_steps": 51}
    run = train("td3", partial(Counting, True), out=tmp_path / "run", reward_scale=2, **settings)
    assert run.save_replay(tmp_path / "replay-v0", index=1) == 15
    episodes = list(minari.load_dataset("replay-v0"))
    assert [x.rewards.tolist() for x in episodes] == [[3], *[[1, 2, 3]] * 4, [1, 2]]
    counts = np.concatenate([x.observations[:, 0] for x in episodes])
    assert_array_equal(np.diff(counts), 1)
    assert all(x.truncations[-1] and not x.terminations.any() for x in episodes)


class Board(Probe):
    """A noisy picture with a category and text, and a mask in the info."""

    observation_space = spaces.Dict(
        picture=spaces.Box(0, 255, (36, 36, 3), np.uint8),
        turn=spaces.Discrete(5, start=1),
        hint=spaces.Text(5),
    )

    def __init__(self):
        self.action_space = spaces.Discrete(4, start=2)

    def start(self):
        picture = self.np_random.integers(256, size=(36, 36, 3), dtype=np.uint8)
        return {"picture": picture, "turn": self.time + 1, "hint": "a"}

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {"action_mask": np.array([1, 1, 0, 1])}

    def step(self, action):
        self.time += 1
        mask = np.array([1, self.time % 2, 0, 1])
        return self.start(), float(action), self.time == 3, False, {"action_mask": mask}


@pytest.mark.parametrize("grey", [False, True])
def test_a_saved_replay_fills_another_with_the_very_same_steps(grey, tmp_path):
    settings = {"num_envs": 1, "total_steps": 12, "actions": [3, 5], "grey": grey}
    kept = []

    def keep(progress):
        kept[:] = [transitions(progress)]

    run = train("dqn", Board, out=tmp_path / "run", log_every=12, callbacks=[keep], **settings)
    run.save_replay(tmp_path / "replay")
    again = transitions(filled("dqn", Board, tmp_path / "replay", **settings))
    assert len(again.action) == 9
    np.testing.assert_equal(again, kept[0])
    episode = minari.load_dataset("replay")[0]
    assert_array_equal(episode.actions, episode.rewards)


def test_a_run_without_a_stored_replay_says_so(tmp_path):
    with pytest.raises(rljax.UsageError, match="Train it with out"):
        train("dqn", Counting).save_replay(tmp_path / "a")
    with pytest.raises(rljax.UsageError, match="ppo keeps no replay"):
        train("ppo", Counting).save_replay(tmp_path / "a")


def test_the_fire_that_serves_in_breakout_is_recorded_in_place_of_the_policys_action():
    factory = EnvFactory(EnvOptions(env="Breakout-v5", actions=["LEFT"]))
    with closing(
        Evaluator([0], factory, Actor.random(factory.spec), 1, 1, 6, greedy=False)
    ) as play:
        (episode,) = play.recorded(())
    assert (episode.action[0], episode.action[5]) == (1, 3)
