"""SBX with RL Baselines3 Zoo's MuJoCo settings, for so many seconds.

    .venv-peers/bin/python benchmarks/speed/zoo_mujoco.py SAC|TQC|CrossQ ENV SECONDS

Every 10 s it prints the seconds, the steps and the mean of 5 greedy episodes. Evaluation is not
counted in its time.
"""

import sys
import time

import sbx
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

ZOO = {
    "SAC": {"learning_starts": 10_000},
    "TQC": {"learning_starts": 10_000},
    "CrossQ": {
        "learning_starts": 5_000,
        "learning_rate": 1e-3,
        "policy_delay": 3,
        "policy_kwargs": {"net_arch": {"pi": [256, 256], "qf": [2_048, 2_048]}},
    },
}


def main(agent: str, env: str, most_seconds: str) -> None:
    judges = make_vec_env(env, 5, seed=10_000)

    class Evaluate(BaseCallback):
        started, due = time.perf_counter(), 10

        def _on_step(self) -> bool:
            now = time.perf_counter()
            if (seconds := now - self.started) < self.due:
                return True
            score, _ = evaluate_policy(self.model, judges, 5)
            print(round(seconds), self.num_timesteps, round(score), flush=True)
            self.started, self.due = self.started + time.perf_counter() - now, self.due + 10
            return seconds < float(most_seconds)

    model = getattr(sbx, agent)("MlpPolicy", make_vec_env(env, 1, seed=0), seed=0, **ZOO[agent])
    model.learn(1_000_000, Evaluate())


if __name__ == "__main__":
    main(*sys.argv[1:])
