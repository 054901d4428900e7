"""The parts of the runs in `stored/format-1-agents.zip`. Leave them unedited."""

import flax.linen as nn
import gymnasium
import numpy as np
from gymnasium import spaces


class Wander(gymnasium.Env):
    """Pays for the first action in the first states, and for the other in the rest."""

    def __init__(self, continuous=False):
        self.observation_space = spaces.Discrete(4)
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(4))
        return self.state, {}

    def step(self, action):
        reward = float(np.sum(action)) * (self.state - 1.5)
        self.state = int(self.np_random.integers(4))
        return self.state, reward, self.np_random.random() < 0.2, False, {}


class Embedding(nn.Module):
    @nn.compact
    def __call__(self, state):
        return nn.Embed(4, 3)(state)
