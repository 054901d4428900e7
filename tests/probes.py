"""Tiny envs whose right answers can be worked out by hand. Each has either kind of action."""

import gymnasium
import numpy as np
from gymnasium import spaces

A, B = np.eye(2, dtype=np.float32)


class Probe(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.start(), {}

    def step(self, action):
        self.time += 1
        return *self.move(action), {}

    def start(self):
        return A


class Endless(Probe):
    """One state that pays 1."""

    def move(self, action):
        return A, 1.0, False, False


class TwoStarts(Probe):
    """A pays 1 and B pays 5. Each terminates at once, showing the other."""

    def start(self):
        self.at_a = self.np_random.random() < 0.5
        return A if self.at_a else B

    def move(self, action):
        return (B, 1.0, True, False) if self.at_a else (A, 5.0, True, False)


class FourStarts(Probe):
    """Starts in any of four states, shown by their index or as one-hot vectors.

    0 pays 1 and 1 pays 5, and each terminates at once, showing the other. 2 pays nothing and is
    truncated at 1. 3 pays 1 for ever.
    """

    def __init__(self, continuous=False, indices=False):
        super().__init__(continuous)
        self.observation_space = spaces.Discrete(4) if indices else spaces.Box(0, 1, (4,))
        self.states = np.arange(4) if indices else np.eye(4, dtype=np.float32)

    def start(self):
        self.state = self.np_random.integers(4)
        return self.states[self.state]

    def move(self, action):
        reached, reward = [(1, 1.0), (0, 5.0), (1, 0.0), (3, 1.0)][self.state]
        return self.states[reached], reward, self.state < 2, self.state == 2


class Counting(Probe):
    """Shows a count that never restarts, and a random number. Episodes have 3 steps."""

    count = 0

    def start(self):
        self.count += 1
        return np.array([self.count, self.np_random.random()], np.float32)

    def move(self, action):
        return self.start(), float(self.time), False, self.time == 3


class Parabola(Probe):
    """One step, whose best action is 3 within [2, 6]."""

    def __init__(self):
        self.action_space = spaces.Box(2, 6, (1,))

    def move(self, action):
        return B, -float((action[0] - 3) ** 2), True, False


class Recording(Endless):
    """Keeps the actions that it is given."""

    def __init__(self, action_space):
        self.action_space, self.actions = action_space, []

    def move(self, action):
        self.actions.append(action)
        return super().move(action)
