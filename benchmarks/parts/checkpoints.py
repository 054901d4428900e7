"""Time and peak memory to save and restore a run with a million Atari frames.

    python benchmarks/parts/checkpoints.py [--env Pong-v5] [--frames 1000000]

Each phase is a process of its own, on the CPU, where its memory is also the device's.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def timed(owner: Any, name: str, seconds: dict[str, float]) -> None:
    function: Callable = getattr(owner, name)

    def wrapper(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        seconds[name] = time.perf_counter() - started
        return result

    setattr(owner, name, wrapper)


def phase(arguments: argparse.Namespace) -> None:
    import rljax
    from rljax.run import driver
    from rljax.storage import checkpoints, snapshot

    seconds: dict[str, float] = {}
    for owner, name in (
        (driver.Driver, "save"),
        (checkpoints.Checkpoints, "newest"),
        (snapshot, "restored"),
    ):
        timed(owner, name, seconds)
    frames, out = arguments.frames, arguments.folder
    if arguments.phase == "save":  # random play, with nothing learned, fills it soonest
        agent = rljax.DQN(buffer_size=frames, learning_starts=2 * frames, hidden_sizes=[512])
        settings = {"total_steps": frames, "checkpoint_every": 2 * frames, "eval_episodes": 0}
        rljax.train(agent, arguments.env, out=out, progress=False, **settings)
    else:
        rljax.resume(out, total_steps=frames + 640, progress=False)
    print(json.dumps(seconds | {"peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="Pong-v5")
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--phase", help=argparse.SUPPRESS)
    parser.add_argument("--folder", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.phase:
        return phase(arguments)
    buffer = arguments.frames * 84 * 84
    with tempfile.TemporaryDirectory() as folder:
        for name in "save", "restore":
            command = [sys.executable, *sys.argv, "--phase", name, "--folder", folder]
            variables = os.environ | {"JAX_PLATFORMS": "cpu"}
            found = json.loads(subprocess.check_output(command, env=variables))
            seconds = found["save"] if name == "save" else found["newest"] + found["restored"]
            files = Path(folder, "checkpoints", str(arguments.frames)).rglob("*")
            print(
                f"{name}: {seconds:.1f} s, peak {found['peak'] / 1e9:.2f} GB, which is "
                f"{found['peak'] / buffer:.2f} of the frames' {buffer / 1e9:.2f} GB; "
                f"{sum(path.stat().st_size for path in files) / 1e9:.2f} GB on disk"
            )


if __name__ == "__main__":
    main()
