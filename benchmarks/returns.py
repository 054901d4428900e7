"""Evaluation returns of the default presets on classic control, against their targets.

    python benchmarks/returns.py [--seeds 0 100 200]

Each of `--seeds` begins a group of five. The exit status is 1 if a group's median misses.
"""

import argparse
from statistics import median

import rljax

TARGETS = [
    ("dqn", "CartPole-v1", 100_000, 475),
    ("dqn", "Acrobot-v1", 100_000, -90),
    ("pqn", "CartPole-v1", 500_000, 475),
    ("ddpg", "Pendulum-v1", 20_000, -175),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 100, 200])
    seeds, missed = parser.parse_args().seeds, False
    print("| agent | env | steps | target | seeds | median | worst |")
    print("|---|---|--:|--:|---|--:|--:|")
    for agent, env, steps, target in TARGETS:
        for seed in seeds:
            run = rljax.train(agent, env, total_steps=steps, seed=seed, num_seeds=5, progress=False)
            returns = run.evaluate(episodes=100).returns.mean(1).tolist()
            missed |= median(returns) < target
            print(
                f"| {agent} | {env} | {steps:,} | {target} | {seed} to {seed + 4} | "
                f"{median(returns):.1f} | {min(returns):.1f} |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
