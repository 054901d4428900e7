"""Time one library on one workload, in that library's own environment. `speed.py` runs this.

    python contender.py LIBRARY WORKLOAD SECONDS [CLEANRL_CHECKOUT]

The last line printed holds the steady env steps per second, and the seconds before timing began.
"""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from workloads import WORKLOADS, Workload

STARTED = time.perf_counter()
ENDLESS = 10**8


class Stopwatch:
    """Counts env steps. It starts after the warm-up, and reports and exits when its time is up."""

    def __init__(self, work: Workload, seconds: float) -> None:
        self.work, self.seconds, self.steps = work, seconds, 0
        self.start: tuple[float, int] | None = None

    def tick(self, steps: int) -> None:
        self.steps += steps
        now = time.perf_counter()
        if self.start is None:
            self.start = (now, self.steps) if self.steps >= self.work.warm_steps else None
        elif now - self.start[0] >= self.seconds:
            speed = (self.steps - self.start[1]) / (now - self.start[0])
            print(json.dumps({"speed": speed, "startup": self.start[0] - STARTED}), flush=True)
            os._exit(0)

    def watch(self, owner: type, method: str, steps: Callable[[Any], int]) -> None:
        """Tick after each call of a method, by the `steps` that the call took."""
        original = getattr(owner, method)

        def timed(instance: Any, *arguments: Any) -> Any:
            result = original(instance, *arguments)
            self.tick(steps(instance))
            return result

        setattr(owner, method, timed)


def rljax(work: Workload, stopwatch: Stopwatch) -> None:
    import rljax
    from rljax.run.trainer import Trainer

    stopwatch.watch(Trainer, "advance", lambda trainer: trainer.steps - stopwatch.steps)
    plain: dict[str, Any] = {"n_step": 1, "layer_norm": False, "max_grad_norm": None}
    if work.agent == "dqn":
        period = work.target_period // work.steps_per_update
        plain |= {"double": False, "dueling": False, "tau": 1, "target_update_period": period}
    shared = "num_envs hidden_sizes batch_size steps_per_update buffer_size learning_starts"
    settings = plain | {name: getattr(work, name) for name in shared.split()}
    env = work.env.replace("NoFrameskip-v4", "-v5")
    rljax.train(work.agent, env, total_steps=ENDLESS, out="run", eval_episodes=0, **settings)


def baselines(package: str, work: Workload, stopwatch: Stopwatch) -> None:
    """Stable-Baselines3, or SBX, which has the same interface."""
    import ale_py  # noqa: F401 (registers the Atari ids)
    from stable_baselines3.common.env_util import make_atari_env, make_vec_env
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

    stopwatch.watch(DummyVecEnv, "step_wait", lambda _: work.num_envs)
    sizes = list(work.hidden_sizes)
    if work.atari:
        envs = VecFrameStack(make_atari_env(work.env, work.num_envs), 4)
        sizes = sizes if package == "sbx" else []  # SB3's CNN includes the layer of 512
    else:
        envs = make_vec_env(work.env, work.num_envs)
        if package == "sbx" and work.agent == "dqn":  # its two layers have one width
            sizes = [int((sizes[0] * sizes[1]) ** 0.5)] * 2
    settings: dict[str, Any] = {
        "batch_size": work.batch_size,
        "buffer_size": work.buffer_size,
        "learning_starts": work.learning_starts,
        "train_freq": max(1, work.steps_per_update // work.num_envs),
        "gradient_steps": max(1, work.num_envs // work.steps_per_update),
        "policy_kwargs": {"net_arch": sizes},
    }
    if work.agent == "dqn":
        fraction = work.learning_starts / ENDLESS
        settings |= {"target_update_interval": work.target_period, "exploration_fraction": fraction}
    algorithm = getattr(__import__(package), work.agent.upper())
    algorithm("CnnPolicy" if work.atari else "MlpPolicy", envs, **settings).learn(ENDLESS)


def cleanrl(suffix: str, work: Workload, stopwatch: Stopwatch) -> None:
    """One of CleanRL's scripts, unchanged."""
    import gymnasium
    import numpy as np

    np.float_ = np.float64  # the Gymnasium that CleanRL needs is older than NumPy 2
    stopwatch.watch(gymnasium.vector.SyncVectorEnv, "step", lambda _: work.num_envs)
    flags: dict[str, Any] = {
        "env-id": work.env,
        "total-timesteps": ENDLESS,
        "batch-size": work.batch_size,
        "buffer-size": work.buffer_size,
        "learning-starts": work.learning_starts,
    }
    if work.agent == "dqn":
        script = "dqn_atari" if work.atari else "dqn"
        flags["train-frequency"] = work.steps_per_update
        flags["target-network-frequency"] = work.target_period
        flags["exploration-fraction"] = work.learning_starts / ENDLESS
    else:
        script, flags["policy-frequency"] = "ddpg_continuous_action", 1
    if work.atari:  # ale-py does not register its ids with the Gymnasium that CleanRL needs
        game = work.env.removesuffix("NoFrameskip-v4").lower()
        options = {"game": game, "frameskip": 1, "repeat_action_probability": 0.0}
        gymnasium.register(work.env, "ale_py.env:AtariEnv", kwargs=options)
    checkout = Path(sys.argv[4])
    sys.path.insert(0, str(checkout))
    sys.argv[1:] = [f"--{name}={value}" for name, value in flags.items()]
    runpy.run_path(str(checkout / "cleanrl" / f"{script}{suffix}.py"), run_name="__main__")


LIBRARIES = {
    "rljax": rljax,
    "sb3": partial(baselines, "stable_baselines3"),
    "sbx": partial(baselines, "sbx"),
    "cleanrl-torch": partial(cleanrl, ""),
    "cleanrl-jax": partial(cleanrl, "_jax"),
}

if __name__ == "__main__":
    workload = WORKLOADS[sys.argv[2]]
    LIBRARIES[sys.argv[1]](workload, Stopwatch(workload, float(sys.argv[3])))
