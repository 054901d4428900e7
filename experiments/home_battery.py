"""Your own simulator: a home battery that buys and sells power, seen through noisy meters.

Each episode is a scenario, a day that starts at some hour with some amount of sunshine. `reset`
puts it in the info, and the run logs it with the episode.

rljax inspect experiments.home_battery:HomeBattery
"""

import gymnasium
import numpy as np
from gymnasium import spaces

import rljax


class HomeBattery(gymnasium.Env):
    action_space = spaces.Discrete(3, start=-1)  # kWh into the battery this hour

    def __init__(self, capacity=5):
        self.capacity = capacity
        meters = spaces.Box(0, np.array([capacity, 1, 24], np.float32))  # charge, price, hours left
        self.observation_space = spaces.Dict(meters=meters, hour=spaces.Discrete(24))

    def get_action_meanings(self):
        return ["SELL", "HOLD", "BUY"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hour, self.sunshine = int(self.np_random.integers(24)), self.np_random.random()
        self.charge, self.left = 0, 24
        return self.observe(), self.info() | {"start_hour": self.hour, "sunshine": self.sunshine}

    def step(self, action):
        reward = -action * self.price()
        self.charge += action
        self.hour, self.left = (self.hour + 1) % 24, self.left - 1
        return self.observe(), reward, self.left == 0, False, self.info()

    def price(self):
        """Dear in the evening, and cheap around a sunny noon."""
        evening, noon = np.exp(-(((self.hour - np.array([19, 12])) / 3) ** 2))
        return 0.4 + 0.5 * evening - 0.35 * self.sunshine * noon

    def observe(self):
        return {"meters": np.float32([self.charge, self.price(), self.left]), "hour": self.hour}

    def info(self):
        return {"action_mask": [self.charge > 0, True, self.charge < self.capacity]}


if __name__ == "__main__":
    run = rljax.train(
        rljax.PPO(),
        HomeBattery,
        total_steps=150_000,
        observation_noise=0.05,
        observation_noise_mode="multiplicative",
        log_info=["start_hour", "sunshine"],
    )
    for weather, sunny in ("dull", False), ("sunny", True):
        days = [day for day in run.episodes[-500:] if (day["info"]["sunshine"] > 0.5) == sunny]
        print(f"{weather} days earn {np.mean([day['episode_return'] for day in days]):.2f}")
