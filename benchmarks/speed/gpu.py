"""The speed targets for an accelerator with about 16 cores, as one table.

    python benchmarks/speed/gpu.py [--peers PYTHON] [--only PART ...]

`--peers` is a Python that has SBX on the same device. The parts are budgeted at 30, 30, 90, 290
and 30 s on an H100. Each row is printed as soon as it is known.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from race import Places, enter, race
from speed_page import ratios, spread
from workloads import GPU_WORKLOADS

Rows = Iterator[tuple[str, str, str]]  # what, the figure, and the target

_SEEDS = """
import json, rljax
settings = dict(hidden_sizes=(256, 256), batch_size=256, num_envs=1, total_steps=6_000)
run = rljax.train("td3", "Pendulum-v1", num_seeds={}, eval_episodes=0, progress=False, **settings)
print(json.dumps(run.summary))
"""


def races(atari: bool, places: Places) -> Rows:
    """All warm up at once, and then take turns."""
    chosen = {name: work for name, work in GPU_WORKLOADS.items() if work.atari == atari}
    with ExitStack() as stack:
        fields = {
            name: enter(stack, name, work, places, ["emulator"] * atari, wait=False)
            for name, work in chosen.items()
        }
        for contender in (contender for field in fields.values() for contender in field):
            contender.wait_until_warm()
        for name, field in fields.items():
            result = race(field, seconds=0.5, repeats=3 if atari else 1)
            yield f"{name}, steps/s", spread(result["rljax"]["speeds"]), ""
            for other in result.keys() - {"rljax"}:
                share = spread(ratios(result, other), ".2f")
                yield f"{name}, over {other}", share, f"{chosen[name].target:g}"


def pong() -> Rows:
    runs = [_timed(f"--seed {seed} --seconds 30 --eval-episodes 0") for seed in range(3)]
    seconds = [run["reached_at"] or math.inf for run in runs]
    yield "seconds to 18 on Pong; inf is over 30", spread(seconds, ".1f"), "20"
    yield "steps by then", f"{median(run['steps'] for run in runs):,}", ""


def games() -> Rows:
    for game in "Breakout", "Qbert", "Seaquest":
        run = _timed(f"--env {game}-v5 --score inf --seconds 90")
        yield f"{game} after 90 s", f"{run['eval_returns'][0]:,.0f}", "purejaxql's after 180 s"


def seeds() -> Rows:
    one, many = (_last_line("-c", _SEEDS.format(n))["steps_per_second"] for n in (1, 128))
    yield "128 seeds of TD3, over the time of one", f"{one / many:.1f}", "under 6"


def _timed(flags: str) -> dict:
    with tempfile.TemporaryDirectory() as out:
        return _last_line(str(Path(__file__).with_name("time_to_score.py")), out, *flags.split())


def _last_line(*arguments: str) -> dict:
    return json.loads(subprocess.check_output([sys.executable, *arguments]).splitlines()[-1])


def main() -> None:
    parts = {
        "atari": lambda: races(True, places),
        "control": lambda: races(False, places),
        "pong": pong,
        "games": games,
        "seeds": seeds,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    places = Places(given.peers)
    print("| measure | figure | target |\n|---|--:|--:|")
    for part in given.only:
        for row in parts[part]():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
