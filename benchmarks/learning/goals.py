"""SAC on FetchPush, with hindsight or with the same settings and none.

python -m benchmarks.learning.goals --seed 0
python -m benchmarks.learning.goals --without
"""

import argparse

import rljax

_WITHOUT = {"total_steps": 1_000_000, "gamma": 0.95, "steps_per_update": 2, "batch_size": 256}


def show(progress: rljax.Progress) -> None:
    (row,) = progress.metrics
    print(
        f"step {row['step']:,}  {row['seconds']:,.0f} s  "
        f"training {row['success_rate']:.0%}  evaluation {row['eval_success_rate']:.0%}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="FetchPush-v4")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", action="store_true")
    given = parser.parse_args()
    every = 100_000 if given.without else 50_000
    rljax.train(
        "sac",
        given.env,
        seed=given.seed,
        eval_episodes=100,
        eval_greedy=True,
        eval_every=every,
        log_every=every,
        callbacks=[show],
        progress=False,
        **_WITHOUT if given.without else {"hindsight": True},
    )
