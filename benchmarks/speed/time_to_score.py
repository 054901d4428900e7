"""DQN's default preset on a game, until it reaches a score or its time is up.

    python benchmarks/speed/time_to_score.py runs/pong [--env ID] [--seed 0]
        [--score 18] [--seconds S]

The score is the mean of the last 20 training episodes, and seconds count from the start of the
process. The run is then evaluated and saved, and `curve.py` can draw it. The last line is JSON.
"""

import argparse
import json
import math
import time
from pathlib import Path

import psutil

import rljax
from rljax.run.logs.metrics import RECENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--env", default="Pong-v5")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--score", type=float, default=18)
    parser.add_argument("--seconds", type=float, default=math.inf)
    parser.add_argument("--eval-episodes", default="10")
    settings, episodes, reached = vars(parser.parse_args()), [], []
    score, most_seconds = settings.pop("score"), settings.pop("seconds")

    def stop_in_time(progress: rljax.Progress) -> None:
        episodes.extend(progress.episodes)
        seconds = time.time() - psutil.Process().create_time()
        if len(episodes) >= RECENT and progress.metrics[0]["recent_return"] >= score:
            reached.append(seconds)
        if reached or seconds > most_seconds:
            progress.stop()

    summary = rljax.train("dqn", **settings, log_every=5_000, callbacks=[stop_in_time]).summary
    figures = {"reached_at": min(reached, default=None), "steps": summary["steps"]}
    print(json.dumps(figures | {"eval_returns": summary["eval_returns"]}))


if __name__ == "__main__":
    main()
