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
    code, limit = np.random.default_rng(0).integers(3, size=24), 60

    def show(self) -> Any:
        return self.place

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.time = self.place = 0
        return self.show(), {}

    def step(self, action: int) -> tuple:
        self.time += 1
        self.place = self.place + 1 if action == self.code[self.place] else max(0, self.place - 1)
        won = self.place == len(self.code) - 1
        return self.show(), float(won), won, self.time == self.limit, {}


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


class Glyph(gymnasium.Env):
    """One of four glyphs shows anywhere on a noisy board. Naming it pays 1."""

    observation_space, action_space = spaces.Box(-9, 9, (16, 16, 1)), spaces.Discrete(4)
    glyphs = np.random.default_rng(0).integers(2, size=(4, 4, 4, 1))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.shown, (row, column) = self.np_random.integers(4), self.np_random.integers(2, 11, 2)
        self.board = self.np_random.normal(0, 0.2, (16, 16, 1)).astype(np.float32)
        self.board[row : row + 4, column : column + 4] += self.glyphs[self.shown]
        return self.board, {}

    def step(self, action: int) -> tuple:
        return self.board, float(action == self.shown), True, False, {}


class NoisyLock(Lock):
    """The first eight cells of `Lock`, each shown by one number among a hundred of fresh noise.

    Random play seldom gets the reward, but every step tells which numbers matter.
    """

    observation_space, code, limit = spaces.Box(-9, 9, (108,)), Lock.code[:8], 16

    def show(self) -> Any:
        cell = 2 * np.eye(len(self.code))[self.place]
        return np.append(cell, self.np_random.normal(size=100)).astype(np.float32)


class Shuffle(gymnasium.Env):
    """Each of 100 cards has one right action of four, which is drawn anew every 750 episodes."""

    observation_space, action_space = spaces.Box(-9, 9, (16,)), spaces.Discrete(4)
    cards = np.random.default_rng(0).normal(size=(100, 16)).astype(np.float32)
    played = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.card = self.np_random.integers(100)
        return self.cards[self.card], {}

    def step(self, action: int) -> tuple:
        if self.played % 750 == 0:
            self.right = np.random.default_rng(self.played).integers(4, size=100)
        self.played += 1
        return self.cards[self.card], float(action == self.right[self.card]), True, False, {}
