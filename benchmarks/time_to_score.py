"""Seconds from process start until DQN's last 20 training episodes of Pong average 18.

    python benchmarks/time_to_score.py runs/pong [--seed 0] [--score 18]

The run is then interrupted, which saves it. `curve.py` draws it.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from rljax.run.metrics import RECENT

CONFIG = Path(__file__).parents[1] / "experiments" / "pong.yaml"


def first_step_at(score: float, metrics: Path) -> int | None:
    episodes, text = 0, metrics.read_text() if metrics.exists() else ""
    for row in map(json.loads, text.split("\n")[:-1]):  # the last piece may be half written
        episodes += row["episodes"]
        if episodes >= RECENT and row["recent_return"] >= score:
            return row["step"]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--score", type=float, default=18)
    arguments, flags = parser.parse_known_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists")
    command = [sys.executable, "-m", "rljax", "train", "--config", CONFIG, *flags]
    started = time.perf_counter()
    with subprocess.Popen([*command, "--out", arguments.out, "--seed", arguments.seed]) as process:
        while (step := first_step_at(arguments.score, arguments.out / "metrics.jsonl")) is None:
            if process.poll() is not None:
                sys.exit(f"The run ended before it reached {arguments.score:g}.")
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        process.terminate()
    print(f"Reached {arguments.score:g} after {step:,} steps, {seconds:.1f} s from process start.")


if __name__ == "__main__":
    main()
