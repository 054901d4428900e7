import imageio.v2 as imageio
import numpy as np
import pytest
from gymnasium import spaces

import rljax
from rljax.cli import main
from tests.probes import Probe


def test_it_shows_an_atari_game_and_films_it(tmp_path, capsys):
    flags = ["--crop-rows", "29:210:3", "--crop-columns", "0:160:2", "--max-episode-steps", "12"]
    assert main(["inspect", "ALE/Pong-v5", *flags, "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    for fact in "sticky", "61x80x1 uint8, 4 stacked", "2 RIGHT", "12 steps", "rainbow", "length 12":
        assert fact in printed
    assert "sac" not in printed
    assert imageio.imread(tmp_path / "observation.png").std() > 0
    with pytest.warns(RuntimeWarning, match="fork"):
        frames = imageio.mimread(tmp_path / "random.mp4")
    assert np.shape(frames) == (13, 210, 160, 3)


class Sloppy(Probe):
    observation_space = spaces.Box(0, 1, (2,))

    def move(self, action):
        return 1 + np.random.default_rng().random(2), 1.0, self.time == 4, False


def test_it_says_what_is_wrong_with_an_env(tmp_path, capsys):
    assert main(["inspect", f"{__name__}:Sloppy", "--out", str(tmp_path)]) == 1
    printed = capsys.readouterr().out
    assert "400 of 500 observations were outside" in printed
    assert "runs will not repeat" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["observation.png"]


def test_a_sound_env_has_no_problems():
    found = rljax.inspect("Pendulum-v1", backend="gymnasium", max_episode_steps=5)
    assert found.problems == []
    assert found.agents == [
        "ddpg",
        "td3",
        "td3-bc",
        "sac",
        "flashsac",
        "drqv2",
        "ppo",
        "a2c",
        "reinforce",
    ]
    assert len(set(found.returns)) == 100
