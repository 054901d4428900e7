"""Kill runs with SIGKILL at random moments, resume them, and check that nothing is lost.

    python benchmarks/robustness/kills.py [--kills 50]

Runs take turns on a JAX env, where the result must equal an unbroken run's bit for bit, and on
envpool. Each is killed up to five times. Every other kill waits until a save is under way.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

from rljax.storage.folder import RunFolder

ROOT = Path(__file__).parents[2]
STEPS, LOG_EVERY, SEEDS = 120_000, 2_000, 2
SETTINGS = (
    f"--total-steps {STEPS} --log-every {LOG_EVERY} --num-seeds {SEEDS} --checkpoint-every 10000 "
    "--hidden-sizes 32 --batch-size 32 --buffer-size 20000 --prioritized --eval-episodes 4"
)
ENVS = "benchmarks.learning.tasks:Drift", "CartPole-v1"


def start(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "rljax", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)


def kill(process: subprocess.Popen, folder: Path, in_a_save: bool, dice: random.Random) -> bool:
    """Whether it was still running."""
    saving = folder / "checkpoints" / ".partial"
    while not (folder / "config.yaml").exists():
        time.sleep(0.01)
    if in_a_save:
        since = time.time()
        while process.poll() is None and not _newer(saving, since):
            time.sleep(0.001)
    time.sleep(dice.uniform(0, 0.1 if in_a_save else 9))
    running = process.poll() is None
    process.kill()
    process.wait()
    return running


def _newer(path: Path, since: float) -> bool:
    try:
        return path.stat().st_mtime > since
    except FileNotFoundError:
        return False


def contents(folder: Path) -> tuple[list[dict], dict]:
    """The rows without their timings, and all that the last checkpoint holds."""
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    checkpoint = RunFolder(folder).checkpoints.newest()
    parts = {name.partition("/")[0] for name in checkpoint.record["files"]}
    timeless = [{name: x for name, x in row.items() if "second" not in name} for row in rows]
    return timeless, {part: checkpoint.read(part) for part in parts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0, help="of the moments")
    arguments = parser.parse_args()
    dice, kills, torn_saves, runs = random.Random(arguments.seed), 0, 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch, "whole")
        assert not start("train", "dqn", "--env", ENVS[0], *SETTINGS.split(), "--out", whole).wait()
        while kills < arguments.kills:
            folder, env = Path(scratch, str(runs)), ENVS[runs % 2]
            process = start("train", "dqn", "--env", env, *SETTINGS.split(), "--out", folder)
            for _ in range(min(5, arguments.kills - kills)):
                since = time.time()
                if kill(process, folder, kills % 2 == 1, dice):
                    kills += 1
                    torn_saves += _newer(folder / "checkpoints" / ".partial", since)
                process = start("resume", folder)
            assert not process.wait()
            rows, state = contents(folder)
            expected = [
                step for step in range(LOG_EVERY, STEPS + 1, LOG_EVERY) for _ in range(SEEDS)
            ]
            assert [row["step"] for row in rows] == expected
            assert json.loads((folder / "summary.json").read_text())["status"] == "finished"
            if env == ENVS[0]:
                assert rows == contents(whole)[0]
                jax.tree.map(np.testing.assert_array_equal, state, contents(whole)[1])
            runs += 1
    print(f"{kills} kills, {torn_saves} of them in a save, in {runs} runs: all finished whole.")


if __name__ == "__main__":
    main()
