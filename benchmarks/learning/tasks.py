"""Small envs that each need one ability."""

from typing import Any

import gymnasium
import jax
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

    The right action alternates. A wrong one ends the episode and pays 0.2, so a greedy policy goes
    on only once it has learned the rare reward.
    """

    action_space = spaces.Discrete(2)

    def __init__(self, length: int = 12) -> None:
        self.length, self.observation_space = length, spaces.Discrete(length + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action: int) -> tuple:
        right = bool(action == self.place % 2)
        self.place += right
        won = self.place == self.length
        return self.place, float(won) if right else 0.2, won or not right, False, {}


class Lock(gymnasium.Env):
    """A corridor whose end pays 1. In each cell one action of three goes on, and two go back.

    Within the 60 steps of an episode, random play gets there about once in five million tries.
    """

    observation_space, action_space = spaces.Discrete(24), spaces.Discrete(3)
    code = np.random.default_rng(0).integers(3, size=24)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.time = self.place = 0
        return 0, {}

    def step(self, action: int) -> tuple:
        self.time += 1
        self.place = self.place + 1 if action == self.code[self.place] else max(0, self.place - 1)
        won = self.place == len(self.code) - 1
        return self.place, float(won), won, self.time == 60, {}


class Drift:
    """A JAX env: stay near the origin while a random wind blows."""

    def observation_space(self, params: None) -> spaces.Space:
        return spaces.Box(-2, 2, (1,))

    def action_space(self, params: None) -> spaces.Space:
        return spaces.Discrete(2)

    def reset_env(self, key: jax.Array, params: None) -> tuple:
        place = jax.random.uniform(key, (1,), minval=-0.5, maxval=0.5)
        return place, (place, 0)

    def step_env(self, key: jax.Array, state: tuple, action: jax.Array, params: None) -> tuple:
        place = state[0] + 0.2 * (action - 0.5) + 0.1 * jax.random.normal(key)
        return place, (place, state[1] + 1), 1.0, abs(place[0]) > 1, state[1] == 99, {}
