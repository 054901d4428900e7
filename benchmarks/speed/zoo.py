"""SB3 or SBX with RL Baselines3 Zoo's settings, until a task is solved. `solving.py` runs this.

    python zoo.py PACKAGE ENV SEED

After each evaluation it prints the mean return and the seconds that evaluations have taken.
"""

import sys
import time
from importlib import import_module

from solving import EPISODES, TASKS
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

# Envs, steps and the algorithm's settings.
ZOO = {
    "CartPole-v1": (8, 100_000, {
        "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20,
        "learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left,
    }),
    "Pendulum-v1": (1, 20_000, {"learning_rate": 1e-3}),
    "LunarLander-v3": (16, 1_000_000, {
        "n_steps": 1_024, "batch_size": 64, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4,
        "ent_coef": 0.01,
    }),
}  # fmt: skip


def main(package: str, env: str, seed: str) -> None:
    task, (num_envs, steps, settings) = TASKS[env], ZOO[env]
    judges = make_vec_env(env, EPISODES, seed=10_000 + int(seed))

    class Evaluate(BaseCallback):
        seconds = 0.0

        def _on_step(self) -> bool:
            if self.num_timesteps % task.every < num_envs:
                started = time.perf_counter()
                score, _ = evaluate_policy(self.model, judges, EPISODES)
                self.seconds += time.perf_counter() - started
                print(score, self.seconds, flush=True)
            return True

    algorithm = getattr(import_module(package), task.agent.upper())
    envs = make_vec_env(env, num_envs, seed=int(seed))
    algorithm("MlpPolicy", envs, seed=int(seed), **settings).learn(steps, Evaluate())


if __name__ == "__main__":
    main(*sys.argv[1:])
