"""SBX's TD3 on HalfCheetah, set as experiments/halfcheetah.yaml. Run it in the peers' environment:

    python benchmarks/learning/sbx_curve.py > runs/sbx.jsonl

It prints a row for `curve.py` every 3,000 steps.
"""

import json
import time
from statistics import fmean

import numpy as np
from sbx import TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise


def main() -> None:
    started, envs = time.perf_counter(), make_vec_env("HalfCheetah-v4", 4, seed=0)
    noise = NormalActionNoise(np.zeros(6), np.full(6, 0.1))
    settings = {"learning_rate": 3e-4, "learning_starts": 10_000, "gradient_steps": 4}
    model = TD3("MlpPolicy", envs, batch_size=256, action_noise=noise, seed=0, **settings)

    def report(*_: object) -> bool:
        if model.num_timesteps % 3_000 == 0 and (recent := list(model.ep_info_buffer)[-20:]):
            row = {"seed": 0, "step": model.num_timesteps, "seconds": time.perf_counter() - started}
            print(json.dumps(row | {"recent_return": fmean(x["r"] for x in recent)}), flush=True)
        return True

    model.learn(300_000, callback=report)


if __name__ == "__main__":
    main()
