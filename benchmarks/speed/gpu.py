"""The targets for an accelerator with about 16 cores, in parts that each take under 9 minutes.

    python benchmarks/speed/gpu.py PART [--game GAME] [--peers PYTHON] [--tiny]

Each row is printed as soon as it is known. `score` and `btr` play one game at a time, and keep
their runs under runs/gpu, of which `rljax report` gives the Atari-5 score. `--peers` is a Python
that has SBX on the same device. `--tiny` rehearses a part on a CPU, and its figures mean nothing.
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

from rljax.reports.published import PUBLISHED
from rljax.reports.statistics import ATARI_5

Rows = Iterator[tuple[str, str, str]]  # what, the figure, and the target

_TINY = """num_envs=2 total_steps=64 learning_starts=32 batch_size=2 steps_per_update=16
    buffer_size=1000 hidden_sizes=[8] encoder_width=0.125 log_every=32 diagnostics=false
    eval_episodes=1 eval_max_steps=8 sized_for=accelerator"""
_SEEDS = """
import json, rljax
settings = dict(hidden_sizes=(256, 256), batch_size=256, num_envs=1, steps_per_update=1)
settings |= dict(learning_starts=10, num_seeds={}, total_steps={}, eval_episodes=0)
print(json.dumps(rljax.train("td3", "Pendulum-v1", progress=False, **settings).summary))
"""


def races(given: argparse.Namespace) -> Rows:
    """All warm up at once, and then take turns."""
    atari, places = given.part == "emulator", Places(given.peers)
    chosen = {name: work for name, work in GPU_WORKLOADS.items() if work.atari == atari}
    with ExitStack() as stack:
        fields = {
            name: enter(
                stack, "tiny-" * given.tiny + name, work, places, ["emulator"] * atari, False
            )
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


def pong(given: argparse.Namespace) -> Rows:
    seconds = []
    for seed in range(1 if given.tiny else 3):
        run = _played(given, None, "--seconds 60", f"seed={seed} eval_episodes=0")
        seconds.append(run["reached_at"] or math.inf)
        yield f"Pong to 18, seed {seed}", f"{seconds[-1]:.1f} s, {run['steps']:,} steps", ""
    yield "Pong to 18, median; inf is over 60 s", f"{median(seconds):.1f} s", "20 s"


def score(given: argparse.Namespace) -> Rows:
    flags = f"--agent btr --env ALE/{given.game}-v5 --score inf --seconds 300"
    run = _played(given, f"runs/gpu/score/{given.game}", flags, "eval_episodes=30")
    figure = f"{run['eval_returns'][0]:,.1f} after {run['steps']:,} steps"
    yield f"{given.game} after 5 minutes", figure, "an Atari-5 score of 1.5"


def btr(given: argparse.Namespace) -> Rows:
    """The paper's preset for 10M frames, unless that would take too long."""
    flags = f"--agent btr --env {given.game}-v5 --score inf --seconds 440"
    run = _played(given, f"runs/gpu/btr/{given.game}", flags, "preset=paper total_steps=2500000")
    steps, published = next(x for x in PUBLISHED if x.name == "BTR").curve(given.game)[0]
    yield "BTR's paper preset, steps/s", f"{run['steps_per_second']:,.0f}", "12,000"
    figure = f"{run['eval_returns'][0]:,.1f} after {run['steps']:,} steps"
    yield f"BTR's paper preset on {given.game}", figure, f"{published:,} after {steps:,.0f}"


def seeds(given: argparse.Namespace) -> Rows:
    counts, steps = ((1, 2), 20) if given.tiny else ((1, 128), 6_000)
    one, many = (_last_line("-c", _SEEDS.format(n, steps))["steps_per_second"] for n in counts)
    yield f"{counts[1]} seeds of TD3, over the time of one", f"{one / many:.1f}", "under 6"


def _played(given: argparse.Namespace, out: str | None, flags: str, settings: str) -> dict:
    """The run is kept in `out`, if there is one and this is no rehearsal."""
    script = str(Path(__file__).with_name("time_to_score.py"))
    with tempfile.TemporaryDirectory() as scratch:
        arguments = f"{flags} --set {settings} {_TINY * given.tiny}".split()
        return _last_line(script, out if out and not given.tiny else scratch, *arguments)


def _last_line(*arguments: str) -> dict:
    """Of a Python program, whose earlier lines are passed on as its progress."""
    with subprocess.Popen([sys.executable, "-u", *arguments], stdout=subprocess.PIPE) as process:
        last = ""
        for line in process.stdout:
            print(last, end="", file=sys.stderr, flush=True)
            last = line.decode()
    if process.returncode:
        sys.exit(f"{process.args} failed.")
    return json.loads(last)


def main() -> None:
    parts = {"emulator": races, "control": races, "pong": pong}
    parts |= {"score": score, "btr": btr, "seeds": seeds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--game", choices=ATARI_5, default="NameThisGame")
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--tiny", action="store_true")
    given = parser.parse_args()
    print("| measure | figure | target |\n|---|--:|--:|", flush=True)
    for row in parts[given.part](given):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
