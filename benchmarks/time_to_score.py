"""Seconds from process start until DQN's last 20 training episodes of Pong average 18.

    python benchmarks/time_to_score.py runs/pong [--seed 0] [--score 18]

The run then stops and is saved. `curve.py` draws it.
"""

import argparse
import sys
import time
from pathlib import Path

import psutil

import rljax
from rljax.run.config_file import read_config
from rljax.run.metrics import RECENT

CONFIG = Path(__file__).parents[1] / "experiments" / "pong.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--score", type=float, default=18)
    arguments, episodes = parser.parse_args(), []

    def stop_at_score(progress: rljax.Progress) -> None:
        episodes.extend(progress.episodes)
        if len(episodes) >= RECENT and progress.metrics[0]["recent_return"] >= arguments.score:
            seconds = time.time() - psutil.Process().create_time()
            print(f"Reached it after {progress.step:,} steps, {seconds:.1f} s from process start.")
            progress.stop()

    settings = read_config(CONFIG) | {"seed": arguments.seed, "out": arguments.out}
    if rljax.train(**settings, callbacks=[stop_at_score]).summary["status"] != "stopped":
        sys.exit(f"The run ended before it reached {arguments.score:g}.")


if __name__ == "__main__":
    main()
