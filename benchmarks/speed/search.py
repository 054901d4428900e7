"""The search in `search.yaml`, by rljax and by Optuna with Stable-Baselines3, each on one core.

    python -m benchmarks.speed.search [PYTHON]

PYTHON is an interpreter that has optuna and stable-baselines3. Without it only rljax runs.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rljax.config.config_file import read_config

SEARCH = Path(__file__).with_name("search.yaml")


def timed(name: str, *command: str | Path) -> None:
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name}: {time.perf_counter() - started:,.0f} s, and {busy:,.0f} s of CPU", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with TemporaryDirectory() as out:
        timed("rljax", sys.executable, "-m", "rljax", "sweep", SEARCH, "--out", out)
    for python in sys.argv[1:]:
        timed("SB3", python, SEARCH.with_name("search_sb3.py"), json.dumps(read_config(SEARCH)))
