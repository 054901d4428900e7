"""Small envs that each need one ability."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Recall(gymnasium.Env):
    """A cue shows at the first step only. Naming it `delay` steps later pays 1, and failing -1."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def __init__(self, delay: int = 8) -> None:
        self.delay = delay

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.time, self.cue = 0, self.np_random.integers(2)
        return np.array([2 * self.cue - 1, 0], np.float32), {}

    def step(self, action: int) -> tuple:
        self.time += 1
        over = self.time > self.delay
        reward = (1.0 if action == self.cue else -1.0) if over else 0.0
        return np.array([0, self.time == self.delay], np.float32), reward, over, False, {}


class Cliffwalk(gymnasium.Env):
    """The blind cliffwalk of Schaul et al. (2016): `length` right actions in a row pay 1.

    Any wrong one ends the episode. The right action alternates, so that none can be guessed.
    """

    action_space = spaces.Discrete(2)

    def __init__(self, length: int = 10) -> None:
        self.length, self.observation_space = length, spaces.Discrete(length + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action: int) -> tuple:
        right = bool(action == self.place % 2)
        self.place += right
        won = self.place == self.length
        return self.place, float(won), won or not right, False, {}
