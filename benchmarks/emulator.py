"""DQN on Pong, at batch 32 and one update per 4 steps, as a share of the emulator alone.

    python benchmarks/emulator.py [--steps 400000]

The first half of each measurement is not timed: a pool is quicker until its episodes begin to end.
"""

import argparse
import time

import envpool
import jax
import numpy as np

import rljax

NUM_ENVS = 64


def emulator_alone(steps: int) -> float:
    pool = envpool.make("Pong-v5", "gymnasium", num_envs=NUM_ENVS, stack_num=1, episodic_life=True)
    pool.reset()
    halves = np.random.default_rng(0).integers(0, 6, (2, steps // 2 // NUM_ENVS, NUM_ENVS))
    for actions in halves:
        started = time.perf_counter()
        for action in actions:
            pool.step(action)
    return actions.size / (time.perf_counter() - started)


def training(steps: int) -> float:
    agent = rljax.DQN(batch_size=32, steps_per_update=4, learning_starts=steps // 10)
    settings = {"total_steps": steps, "log_every": steps // 2, "eval_episodes": 0}
    middle, *_, end = rljax.train(agent, "Pong-v5", num_envs=NUM_ENVS, **settings).metrics
    return (end["step"] - middle["step"]) / (end["seconds"] - middle["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    steps = parser.parse_args().steps
    alone, ours = emulator_alone(steps), training(steps)
    device = jax.devices()[0].device_kind
    print(f"{device}: emulator {alone:,.0f} steps/s, DQN {ours:,.0f} steps/s, {ours / alone:.0%}")


if __name__ == "__main__":
    main()
