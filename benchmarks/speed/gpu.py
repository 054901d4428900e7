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
    buffer_size=1000 hidden_sizes=[8] log_every=32 diagnostics=false
    eval_episodes=1 eval_max_steps=8 sized_for=accelerator"""
_NARROW = "encoder_width=0.125"
_GREEDY = "eval_episodes=10 eval_greedy=true"
# Returns, and the seconds in which to reach them.
_RECORDS = {"Humanoid-v4": (10_000, 150), "Ant-v4": (6_000, 70), "HalfCheetah-v4": (7_600, 70)}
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
    yield f"{given.game} after 5 minutes", _outcome(run), "an Atari-5 score of 1.5"


def btr(given: argparse.Namespace) -> Rows:
    """The paper's preset for 10M frames, unless that would take too long."""
    flags = f"--agent btr --env {given.game}-v5 --score inf --seconds 440"
    run = _played(given, f"runs/gpu/btr/{given.game}", flags, "preset=paper total_steps=2500000")
    steps, published = next(x for x in PUBLISHED if x.name == "BTR").curve(given.game)[0]
    yield "BTR's paper preset, steps/s", f"{run['steps_per_second']:,.0f}", "12,000"
    yield f"BTR's paper preset on {given.game}", _outcome(run), f"{published:,} after {steps:,.0f}"


def mujoco(given: argparse.Namespace) -> Rows:
    """Five times sooner than rl_games' records."""
    for env, (goal, seconds) in _RECORDS.items():
        flags = f"--agent flashsac --env {env} --score {goal} --seconds {1.5 * seconds}"
        run = _played(given, None, flags, f"eval_every=100000 {_GREEDY}", "critic_hidden_sizes=[8]")
        yield f"{env} to {goal:,}", _outcome(run), f"{seconds} s"


def flashsac(given: argparse.Namespace) -> Rows:
    """The paper's preset, on the first tenth of its schedule."""
    flags = "--agent flashsac --env HalfCheetah-v4 --score inf --seconds 480"
    rate = "learning_rate=cosine(3e-4,1.5e-4,1000000)"
    settings = f"preset=paper total_steps=100000 {rate} {_GREEDY}"
    run = _played(given, None, flags, settings, "critic_hidden_sizes=[8]")
    yield "FlashSAC's paper preset on HalfCheetah", _outcome(run), "9,000 after 100,000"


def pixels(given: argparse.Namespace) -> Rows:
    flags = "--agent drqv2 --env WalkerWalk-v1 --score 900 --seconds 480"
    settings = f'env_options={{"from_pixels":true}} eval_every=20000 {_GREEDY}'
    run = _played(given, None, flags, settings)
    yield "DrQ-v2 to 900 on WalkerWalk from pixels", _outcome(run), "600 s"


def _outcome(run: dict) -> str:
    figure = f"{run['eval_returns'][0]:,.1f} after {run['steps']:,} steps"
    return f"{run['reached_at']:.0f} s: {figure}" if run["reached_at"] else figure


def seeds(given: argparse.Namespace) -> Rows:
    counts, steps = ((1, 2), 20) if given.tiny else ((1, 128), 6_000)
    one, many = (_last_line("-c", _SEEDS.format(n, steps))["steps_per_second"] for n in counts)
    yield f"{counts[1]} seeds of TD3, over the time of one", f"{one / many:.1f}", "under 6"


def _played(
    given: argparse.Namespace, out: str | None, flags: str, settings: str, tiny: str = _NARROW
) -> dict:
    """The run is kept in `out`, unless it is a rehearsal, which `tiny` makes smaller still."""
    script = str(Path(__file__).with_name("time_to_score.py"))
    with tempfile.TemporaryDirectory() as scratch:
        settings += f" {_TINY} {tiny}" * given.tiny
        arguments = *flags.split(), "--set", *settings.split()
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
    parts |= {"mujoco": mujoco, "flashsac": flashsac, "pixels": pixels}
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
