"""Training speed of rljax and its peers, side by side on the same work.

    python benchmarks/speed.py --peers PYTHON [--cleanrl CHECKOUT --cleanrl-python PYTHON]

Libraries take turns, each in a fresh process, so that a slow spell of the machine hits them all.
docs/benchmarks.md says how to make the peers' environments.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from workloads import WORKLOADS

CONTENDER = Path(__file__).resolve().with_name("contender.py")


class Entry(NamedTuple):
    library: str
    python: Path
    threads: int | None = None  # PyTorch's


def measure(entry: Entry, workload: str, arguments: argparse.Namespace) -> dict[str, float]:
    checkout = [arguments.cleanrl.resolve()] if arguments.cleanrl else []
    command = [entry.python.absolute(), CONTENDER, entry.library, workload, str(arguments.seconds)]
    threads = {"OMP_NUM_THREADS": str(entry.threads)} if entry.threads else {}
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [*command, *checkout],
            cwd=scratch,
            env=os.environ | threads,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(f"{entry.library} failed on {workload}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def entries(workload: str, arguments: argparse.Namespace) -> list[Entry]:
    # PyTorch may be quicker on one thread with a small network, so it gets both chances.
    threads = [None] if WORKLOADS[workload].atari else [None, 1]
    if WORKLOADS[workload].backend == "jax":
        return [Entry(library, arguments.rejax) for library in ("rljax", "rejax")]
    found = [Entry("rljax", Path(sys.executable))]
    for peer in WORKLOADS[workload].peers:
        if python := arguments.cleanrl_python if "cleanrl" in peer else arguments.peers:
            on_torch = peer in ("sb3", "cleanrl-torch", "tianshou")
            found += [Entry(peer, python, count) for count in (threads if on_torch else [None])]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", type=Path, help="a Python that has the other peers")
    parser.add_argument("--rejax", type=Path, help="a Python that has Rejax and rljax")
    parser.add_argument("--cleanrl", type=Path, help="a checkout of CleanRL")
    parser.add_argument("--cleanrl-python", type=Path, help="a Python that can run it")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--seconds", type=float, default=5, help="timed, in each run")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if bool(arguments.cleanrl) != bool(arguments.cleanrl_python):
        parser.error("--cleanrl and --cleanrl-python go together")

    print("| workload | library | steps/s | range | start-up, s | rljax is faster by |")
    print("|---|---|--:|--:|--:|--:|")
    for workload in arguments.workloads:
        if WORKLOADS[workload].backend == "jax" and not arguments.rejax:
            continue
        runs: dict[Entry, list[dict[str, float]]] = {e: [] for e in entries(workload, arguments)}
        for _ in range(arguments.repeats):
            for entry, results in runs.items():
                results.append(measure(entry, workload, arguments))
        speeds = {entry: [run["speed"] for run in results] for entry, results in runs.items()}
        ours = median(next(iter(speeds.values())))
        for library in dict.fromkeys(entry.library for entry in runs):
            best = max((e for e in runs if e.library == library), key=lambda e: median(speeds[e]))
            speed, startup = speeds[best], median(run["startup"] for run in runs[best])
            print(
                f"| {workload} | {library} | {median(speed):,.0f} | {min(speed):,.0f} to "
                f"{max(speed):,.0f} | {startup:.1f} | {ours / median(speed):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
