"""Seconds from a command to its help, to its first step, and to a solved task."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

EPISODES = 20
PATIENCE = 3.5  # a peer is stopped at so many times rljax's median
_RLJAX = sys.executable, "-m", "rljax"


class Task(NamedTuple):
    agent: str
    score: float  # the mean of `EPISODES` greedy episodes
    every: int  # env steps between evaluations


TASKS = {
    "CartPole-v1": Task("ppo", 475, 4_096),
    "Pendulum-v1": Task("sac", -200, 1_000),
    "LunarLander-v3": Task("ppo", 200, 32_768),
}


def until(flags: str, reached: Callable[[dict], bool]) -> float | None:
    """Seconds until `rljax train` logs such a row, or None if it never does."""
    with tempfile.TemporaryDirectory() as out:
        started, metrics = time.perf_counter(), Path(out, "metrics.jsonl")
        command = *_RLJAX, "train", *flags.split(), "--out", out
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            seen = 0
            while process.poll() is None:
                time.sleep(0.02)
                lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
                if any(reached(json.loads(line)) for line in lines[seen:]):
                    process.kill()
                    return time.perf_counter() - started
                seen = len(lines)
    if process.returncode:
        sys.exit(f"rljax train {flags} failed.")
    return None


def start_up(repeats: int) -> dict[str, list]:
    def whole(*arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([*_RLJAX, *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    first = "dqn --env CartPole-v1"
    return {
        "`rljax --help`": [whole("--help") for _ in range(repeats)],
        "`rljax train dqn --help`": [whole("train", "dqn", "--help") for _ in range(repeats)],
        f"`rljax train {first}`, to its first logged row": [
            until(first, lambda _: True) for _ in range(repeats)
        ],
    }


def solve(env: str, peers: Path | None, seeds: int) -> dict:
    """Each library's seconds for each seed. None is for one that had not solved it by `limit`."""
    task = TASKS[env]
    flags = f"{task.agent} --env {env} --eval-every {task.every} --eval-episodes {EPISODES}"
    ours = [
        until(
            f"{flags} --eval-greedy --seed {seed}",
            lambda row: row.get("eval_return", -1e9) >= task.score,
        )
        for seed in range(seeds)
    ]
    seconds, limit = {"rljax": ours}, PATIENCE * median(filter(None, ours))
    for name, package in (("sb3", "stable_baselines3"), ("sbx", "sbx")) if peers else ():
        seconds[name] = [_peer(peers, package, env, seed, limit) for seed in range(seeds)]
    return {"seconds": seconds, "limit": limit}


def _peer(python: Path, package: str, env: str, seed: int, limit: float) -> float | None:
    """Its evaluations are not counted."""
    command = python, Path(__file__).with_name("zoo.py"), package, env, str(seed)
    # PPO's small networks are quicker on one thread.
    threads = {"OMP_NUM_THREADS": "1"} if TASKS[env].agent == "ppo" else {}
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | threads) as process:
        for line in process.stdout:
            score, evaluating = map(float, line.split())
            seconds = time.perf_counter() - started - evaluating
            if score >= TASKS[env].score or seconds > limit:
                process.kill()
                return seconds if seconds <= limit else None
    if process.returncode:
        sys.exit(f"{package} failed on {env}.")
    return None
