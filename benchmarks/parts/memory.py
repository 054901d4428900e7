"""Resident memory of DQN on Pong with a million frames, until after its replay has wrapped.

    python benchmarks/parts/memory.py [--frames 1000000]

It runs on the CPU, where the process's memory is the device's. Updates are rare, to save time.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil


def watch(frames: int, steps: int) -> tuple[list[float], float]:
    """Resident GB at each row of metrics, and the peak at any time."""
    flags = f"--buffer-size {frames} --total-steps {steps} --batch-size 32 --steps-per-update 640"
    with tempfile.TemporaryDirectory() as out:
        command = f"-m rljax train dqn --env Pong-v5 --eval-episodes 0 {flags} --out".split()
        process = psutil.Popen(
            [sys.executable, *command, out],
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
            stdout=sys.stderr,
        )
        metrics, at_rows, peak = Path(out, "metrics.jsonl"), [], 0.0
        while process.poll() is None:
            resident = process.memory_info().rss / 1e9
            rows = metrics.read_bytes().count(b"\n") if metrics.exists() else 0
            at_rows += [resident] * (rows - len(at_rows))
            peak = max(peak, resident)
            time.sleep(0.05)
    if process.returncode:
        sys.exit(process.returncode)
    return at_rows, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    frames = parser.parse_args().frames
    _, without = watch(1_000, 20_000)
    at_rows, peak = watch(frames, frames * 11 // 10)
    print(f"peak with 1,000 frames: {without:.2f} GB")
    print(f"peak with {frames:,} frames: {peak:.2f} GB, of which frames {peak - without:.2f} GB")
    for percent in 5, 25, 50, 75, 98:
        print(f"at {percent}% of the run: {at_rows[len(at_rows) * percent // 100]:.3f} GB")


if __name__ == "__main__":
    main()
