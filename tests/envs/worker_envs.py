"""Envs that other processes import. Each would spend seconds on JAX or on a module of tests."""

import os
import random

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from tests.probes import A, Endless, Probe


class Rule:
    """`begin(coin)` gives a state, and `move(state, action)` a state, a reward and the two flags.

    `coin` is uniform in [0, 1). Both work on NumPy's numbers and on JAX's.
    """

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def show(self, state):
        return state * np.ones(1, np.float32)

    def tell(self, state):
        return {}


class Host(gymnasium.Env):
    def __init__(self, rule):
        self.rule = rule
        self.observation_space, self.action_space = rule.observation_space, rule.action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.rule.begin(np.float32(self.np_random.random()))
        return self.rule.show(self.state), self.rule.tell(self.state)

    def step(self, action):
        self.state, *outcome = self.rule.move(self.state, action)
        return self.rule.show(self.state), *outcome, self.rule.tell(self.state)


class Six(Rule):
    """Shows the time, pays 1 a step, and terminates after 6."""

    def begin(self, coin):
        return 0 * coin

    def move(self, state, action):
        return state + 1, 1.0, state == 5, False


class Uneven(Rule):
    """Counts down from a start of 1 to 12, which it tells at the reset alone."""

    observation_space = spaces.Discrete(13)

    def begin(self, coin):
        return (coin * 12).astype(np.int32) + 1

    def show(self, state):
        return state

    def move(self, state, action):
        return state - 1, 1.0, state == 1, False

    def tell(self, state):
        return {"left": state}


class Arrival(Uneven):
    """Pays 1 for reaching zero, which is its success."""

    def move(self, state, action):
        return state - 1, 1.0 * (state == 1), state == 1, False

    def tell(self, state):
        return {"is_success": state == 0}


class Once(Uneven):
    """One step, which pays 1 or 5."""

    def move(self, state, action):
        return state, 1.0 + 4 * (state % 2), True, False


class FourStarts(Rule):
    """`probes.FourStarts`, but the endless state is left to the time limit."""

    observation_space = spaces.Discrete(4)

    def begin(self, coin):
        return (coin * 4).astype(np.int32)

    def show(self, state):
        return state

    def move(self, state, action):
        reached = (state == 0) * 1 + (state == 2) * 1 + (state == 3) * 3
        return reached, 1.0 * (state % 3 == 0) + 5 * (state == 1), state < 2, state == 2


class Temptation(Rule):
    """0 leads to 1, where only action 0 is legal and pays 1. 2 looks like 1, and allows action 1,
    which pays 10. So 0 is worth gamma, unless a target forgets the mask.
    """

    def __init__(self, in_info):
        self.in_info, state = in_info, spaces.Discrete(2)
        both = spaces.Dict(state=state, action_mask=spaces.MultiBinary(2))
        self.observation_space = state if in_info else both

    def begin(self, coin):
        return 2 * (coin < 0.5).astype(np.int32)

    def show(self, state):
        seen = (state > 0) * np.int32(1)
        return seen if self.in_info else {"state": seen, "action_mask": self.mask(state)}

    def tell(self, state):
        return {"action_mask": self.mask(state)} if self.in_info else {}

    def mask(self, state):
        return (np.arange(2) <= 1 * (state != 1)).astype(np.int8)

    def move(self, state, action):
        illegal = (state == 1) & (action == 1)
        reward = (state > 0) * (1.0 + 9 * action) + 1_000 * illegal
        return state + (state == 0), reward, state > 0, False


class Still(Endless):
    """`Endless` for a table, the agent that compiles soonest."""

    observation_space = spaces.Discrete(1)

    def start(self):
        return 0

    def move(self, action):
        return 0, 1.0, False, False


LATE = 30  # steps, which is after the trial that comes before training


class Late(Endless):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def step(self, action):
        reply = super().step(action)
        return REPLIES[self.fault]() if self.time == LATE else reply


class LateStill(Late, Still):
    pass


class Signalling(Still):
    """Sends its own process a signal."""

    def __init__(self, number):
        super().__init__()
        self.number = number

    def move(self, action):
        if self.time == LATE:
            os.kill(os.getpid(), self.number)
        return super().move(action)


class Fragile(Still):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def move(self, action):
        if self.time == 15 and self.fault:
            return os._exit(9) if self.fault == "exit" else 1 / 0
        return super().move(action)


REPLIES = {
    "raised ZeroDivisionError in step": lambda: 1 / 0,
    "4 values from step. That is the old Gym API": lambda: (A, 1.0, False, {}),
    r"shape \(1,\), but its space has shape \(2,\)": lambda: (A[:1], 1.0, False, False, {}),
    "observation that is NaN": lambda: (A * np.nan, 1.0, False, False, {}),
    "reward that is NaN": lambda: (A, np.inf, False, False, {}),
    "None as its reward": lambda: (A, None, False, False, {}),
    "NoneType as its info": lambda: (A, 1.0, False, False, None),
    "not in that of reset": lambda: (A, 1.0, False, False, {"action_mask": [1, 0]}),
    "died with exit code 7": lambda: os._exit(7),
}


class OneDoor(Probe):
    """One of three actions is legal, and the others pay 1. The observation does not tell which."""

    def __init__(self):
        self.action_space = spaces.Discrete(3)

    def start(self):
        self.door = self.np_random.integers(3)
        return A

    def move(self, action):
        illegal = float(action != self.door)
        return self.start(), illegal, False, self.time == 4


class WithMethod(OneDoor):
    def action_masks(self):
        return [index == self.door for index in range(3)]


def wrapped():
    return wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(WithMethod(), 3))


class Dice(Probe):
    def __init__(self):
        super().__init__()
        self.bias = np.random.random() + random.random()

    def start(self):
        return np.array([np.random.random() + self.bias, random.random()], np.float32)

    def move(self, action):
        return self.start(), 0.0, self.time == 3, False


class Plain(Dice):
    def __init__(self):
        Probe.__init__(self)
        self.bias = 0
