"""An agent on an env, until it reaches a score or its time is up.

    python benchmarks/speed/time_to_score.py runs/pong [--agent dqn] [--env Pong-v5]
        [--score 18] [--seconds S] [--go-on] [--set OPTION=VALUE ...]

The score is the latest evaluation if `eval_every` is set, and else the mean of the last 20 training
episodes. Seconds count from the start of the process. With `--go-on`, reaching the score does not
end the run. It is then evaluated and saved, and `curve.py` can draw it. The last line is JSON.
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
    parser.add_argument("--go-on", action="store_true")
    parser.add_argument("--set", nargs="*", default=[])
    given, episodes, figures = parser.parse_args(), [], {"reached_at": None}
    settings = {"out": given.out, "log_every": 5_000}
    for setting in given.set:
        settings |= parse_yaml(setting.replace("=", ": ", 1), "--set")

    def stop_in_time(progress: rljax.Progress) -> None:
        episodes.extend(progress.episodes)
        seconds = time.time() - psutil.Process().create_time()
        row = progress.metrics[0]
        figures["recent_return"] = row["recent_return"]
        if "eval_every" in settings:
            score = row.get("eval_return")
        else:
            score = row["recent_return"] if len(episodes) >= RECENT else None
        if score is not None and score >= given.score and not figures["reached_at"]:
            figures.update(reached_at=seconds, steps_by_then=progress.step)
        if (figures["reached_at"] and not given.go_on) or seconds > given.seconds:
            progress.stop()

    summary = rljax.train(given.agent, given.env, callbacks=[stop_in_time], **settings).summary
    print(
        json.dumps(figures | {x: summary[x] for x in ("steps", "steps_per_second", "eval_returns")})
    )


if __name__ == "__main__":
    main()
