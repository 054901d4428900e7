"""An agent on a game, until it reaches a score or its time is up.

    python benchmarks/speed/time_to_score.py runs/pong [--agent dqn] [--env Pong-v5]
        [--score 18] [--seconds S] [--set OPTION=VALUE ...]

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
from rljax.config.config_file import parse_yaml
from rljax.run.logs.metrics import RECENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--agent", default="dqn")
    parser.add_argument("--env", default="Pong-v5")
    parser.add_argument("--score", type=float, default=18)
    parser.add_argument("--seconds", type=float, default=math.inf)
    parser.add_argument("--set", nargs="*", default=[])
    given, episodes, figures = parser.parse_args(), [], {}
    settings = {"out": given.out, "log_every": 5_000}
    for setting in given.set:
        settings |= parse_yaml(setting.replace("=", ": ", 1), "--set")

    def stop_in_time(progress: rljax.Progress) -> None:
        episodes.extend(progress.episodes)
        seconds = time.time() - psutil.Process().create_time()
        recent = progress.metrics[0]["recent_return"]
        reached = len(episodes) >= RECENT and recent >= given.score
        figures.update(reached_at=seconds if reached else None, recent_return=recent)
        if reached or seconds > given.seconds:
            progress.stop()

    summary = rljax.train(given.agent, given.env, callbacks=[stop_in_time], **settings).summary
    print(
        json.dumps(figures | {x: summary[x] for x in ("steps", "steps_per_second", "eval_returns")})
    )


if __name__ == "__main__":
    main()
