"""Whether memory, curiosity and priorities each do their job.

    python -m benchmarks.options

Each row is five seeds with the option and five without, all else equal.
"""

from statistics import median

import numpy as np

import rljax
from benchmarks.tasks import Cliffwalk, Recall

SHARED = {"num_seeds": 5, "progress": False}


def final_return(env: object, total_steps: int, **options: object) -> list[float]:
    run = rljax.train("ppo", env, total_steps=total_steps, eval_episodes=100, **SHARED, **options)
    return run.summary["eval_returns"]


def steps_to_solve(**options: object) -> list[float]:
    """When the greedy policy first wins, with one-step targets learned from random play."""
    random_play = {"epsilon_start": 1, "epsilon_end": 1, "n_step": 1, "anneal_learning_rate": False}
    small = {"hidden_sizes": (64,), "batch_size": 16, "steps_per_update": 8, "gamma": 0.9}
    checks = {"total_steps": 100_000, "eval_every": 1_000, "eval_episodes": 1}
    run = rljax.train("dqn", Cliffwalk, **random_play, **small, **checks, **SHARED, **options)
    wins = [(row["seed"], row["step"]) for row in run.metrics if row.get("eval_return")]
    return [min((step for s, step in wins if s == seed), default=np.inf) for seed in range(5)]


def main() -> None:
    car = "MountainCarContinuous-v0", 200_000
    rows = [
        (
            "recurrent gru",
            "Recall, return",
            lambda **o: final_return(Recall, 50_000, **o),
            {"recurrent": "gru"},
        ),
        (
            "curiosity",
            f"{car[0]}, return",
            lambda **o: final_return(*car, **o),
            {"curiosity": True},
        ),
        ("prioritized", "Cliffwalk, steps to solve", steps_to_solve, {"prioritized": True}),
    ]
    print("| option | task | with: median (range) | without |\n|---|---|--:|--:|")
    for name, task, measure, option in rows:
        both = measure(**option), measure()
        cells = (f"{median(x):,.6g} ({min(x):,.6g} to {max(x):,.6g})" for x in np.round(both, 2))
        print(f"| `{name}` | {task} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
