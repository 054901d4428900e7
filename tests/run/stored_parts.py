"""The env and loss of the sweep in `stored/`, which noted digests of them. Leave them unedited."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Board(gymnasium.Env):
    """Its size is one that strides do not divide, and format 1 did not look for its mask."""

    observation_space = spaces.Box(0, 1, (17, 17, 1))
    action_space = spaces.Discrete(2)

    def __init__(self, slippery=False):
        self.pay = 2.0 if slippery else 1.0

    def action_masks(self):
        return [True, False]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random((17, 17, 1), np.float32), {}

    def step(self, action):
        return np.zeros((17, 17, 1), np.float32), self.pay * action, True, False, {}


def halved(standard):
    return standard / 2
