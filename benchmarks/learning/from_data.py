"""What a dataset is good for: TD3+BC after a half-trained policy, and a prefill on a sparse task.

python -m benchmarks.learning.from_data offline|prefill [--seeds 3]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np

import rljax


def offline(seeds: int, folder: Path) -> None:
    halfway = {"stop_at_return": 1_200, "eval_every": 4_000, "eval_episodes": 10}
    teacher = rljax.train("sac", "Hopper-v5", progress=False, **halfway)
    steps = teacher.collect(folder / "teacher", episodes=300)
    print(f"{steps:,} steps from SAC after {teacher.summary['steps']:,} steps. Its returns:")
    for greedy in False, True:
        print(f"  {teacher.evaluate(greedy=greedy).mean:,.0f} with greedy {greedy}", flush=True)
    show("td3-bc", "Hopper-v5", dataset=folder / "teacher", num_seeds=seeds)


def prefill(seeds: int, folder: Path) -> None:
    """The demonstrations push the car the way that it moves, but act at random one time in five."""
    env, random, steps = gymnasium.make("MountainCar-v0"), np.random.default_rng(0), []
    for episode in range(20):
        (seen, _), ended = env.reset(seed=episode), False
        while not ended:
            action = random.integers(3) if random.random() < 0.2 else 2 * int(seen[1] > 0)
            after, reward, terminated, truncated, _ = env.step(action)
            steps.append((seen, action, reward, terminated, truncated, after))
            seen, ended = after, terminated or truncated
    names = "observations", "actions", "rewards", "terminals", "timeouts", "next_observations"
    data = dict(zip(names, map(np.array, zip(*steps, strict=True)), strict=True))
    print(f"20 demonstrations with a mean return of {data['rewards'].sum() / 20:.0f}")
    # Held random actions, the default, find this goal on their own.
    settings = {"epsilon_hold": 1, "total_steps": 100_000, "epsilon_steps": 10_000}
    for dataset in data, None:
        show("dqn", "MountainCar-v0", dataset=dataset, num_seeds=seeds, **settings)


def show(agent: str, env: str, **settings: object) -> None:
    summary = rljax.train(agent, env, eval_episodes=100, progress=False, **settings).summary
    returns = ", ".join(f"{x:,.0f}" for x in summary["eval_returns"])
    data = "without" if settings["dataset"] is None else "with"
    print(f"{agent} on {env} {data} the data: {returns} in {summary['seconds']:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["offline", "prefill"])
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        (offline if given.part == "offline" else prefill)(given.seeds, Path(folder))
