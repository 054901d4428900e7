"""Stable-Baselines3 with RL Baselines3 Zoo's Atari settings, for so many seconds.

    .venv-peers/bin/python benchmarks/speed/zoo_atari.py ppo|a2c GAME SECONDS

Each minute it prints the seconds, the steps and the mean score of the last 20 training games.
"""

import sys
import time
from statistics import fmean

import ale_py  # noqa: F401 (registers the Atari ids)
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecFrameStack

# The algorithm, its envs and its settings. The Zoo's DQN would not begin to learn in minutes.
ZOO = {
    "ppo": (PPO, 8, {
        "n_steps": 128, "n_epochs": 4, "batch_size": 256, "ent_coef": 0.01,
        "learning_rate": lambda left: 2.5e-4 * left, "clip_range": lambda left: 0.1 * left,
    }),
    "a2c": (A2C, 16, {
        "ent_coef": 0.01, "vf_coef": 0.25,
        "policy_kwargs": {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}},
    }),
}  # fmt: skip


def main(agent: str, game: str, most_seconds: str) -> None:
    started, (algorithm, num_envs, settings) = time.perf_counter(), ZOO[agent]

    class Report(BaseCallback):
        minutes = 1

        def _on_step(self) -> bool:
            seconds = time.perf_counter() - started
            going_on = seconds < float(most_seconds)
            if seconds >= 60 * self.minutes or not going_on:
                self.minutes += 1
                scores = [episode["r"] for episode in self.model.ep_info_buffer][-20:]
                print(round(seconds), self.num_timesteps, scores and fmean(scores), flush=True)
            return going_on

    envs = VecFrameStack(make_atari_env(f"{game}NoFrameskip-v4", num_envs, seed=0), 4)
    algorithm("CnnPolicy", envs, seed=0, **settings).learn(10_000_000, Report())


if __name__ == "__main__":
    main(*sys.argv[1:])
