"""Whether memory, curiosity and priorities each do their job.

    python -m benchmarks.learning.options

Each row is the same seeds with the option and without, all else equal.
"""

from functools import partial
from statistics import median

import numpy as np

import rljax
from benchmarks.learning.tasks import Cliffwalk, Lock, Recall

SHARED = {"num_seeds": 5, "progress": False, "diagnostics": False}


def final_return(env: object, total_steps: int, **options: object) -> list[float]:
    scored = {"eval_episodes": 100, "eval_greedy": True}
    run = rljax.train("ppo", env, total_steps=total_steps, **scored, **SHARED, **options)
    return run.summary["eval_returns"]


def steps_to_solve(**options: object) -> list[float]:
    """When the greedy policy first wins, learning one-step targets from random play."""
    small = {"hidden_sizes": (64,), "batch_size": 16, "gamma": 0.95, "n_step": 1, "epsilon_end": 1}
    checks = {"total_steps": 100_000, "eval_every": 1_000, "eval_episodes": 1}
    seeds = SHARED | {"num_seeds": 20}  # when the first reward comes varies widely
    run = rljax.train(
        "dqn", Cliffwalk, anneal_learning_rate=False, **small, **checks, **seeds, **options
    )
    wins = [(row["seed"], row["step"]) for row in run.metrics if row.get("eval_return") == 1]
    return [min((n for s, n in wins if s == own), default=np.inf) for own in run.summary["seeds"]]


def main() -> None:
    rows = [
        ("Recall: return", partial(final_return, Recall, 50_000), "recurrent", "gru"),
        ("Lock: return", partial(final_return, Lock, 100_000), "curiosity", True),
        ("Cliffwalk: steps to solve", steps_to_solve, "prioritized", True),
    ]
    print("| option | task | with: median (range) | without |\n|---|---|--:|--:|")
    for task, measure, name, value in rows:
        both = measure(**{name: value}), measure()
        cells = (f"{median(x):,.6g} ({min(x):,.6g} to {max(x):,.6g})" for x in np.round(both, 2))
        print(f"| `{name}` | {task} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
