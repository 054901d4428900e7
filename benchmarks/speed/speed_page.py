"""The tables and the chart of docs/speed.md, from the figures that `speed.py` measured."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from race import LIMITS
from solving import TASKS
from workloads import WORKLOADS, Workload

from rljax.run.logs.clock import PARTS


def table(rows: Iterable[Sequence[str]]) -> str:
    heading, *body = rows
    rule = ["---", *["--:"] * (len(heading) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *body))


def spread(values: Sequence[float], form: str = ",.0f") -> str:
    """The median, and the range if there is one."""
    low, middle, high = (format(f(values), form) for f in (min, median, max))
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


def ratios(race: dict, other: str) -> list[float]:
    """rljax's speed over the other's, turn by turn."""
    return [a / b for a, b in zip(race["rljax"]["speeds"], race[other]["speeds"], strict=False)]


def peers(race: dict) -> list[str]:
    """The fastest first."""
    names = (name for name in race if name not in ("rljax", *LIMITS))
    return sorted(names, key=lambda name: median(ratios(race, name)))


def limit(work: Workload, race: dict) -> float:
    """Replay agents learn while the envs step. With rollouts, each waits for the other."""
    both = [median(race[name]["speeds"]) for name in LIMITS]
    return 1 / sum(1 / speed for speed in both) if work.rollout_steps else min(both)


def _throughput(races: dict) -> Iterator[Sequence[str]]:
    yield "workload", "rljax, steps/s", "fastest peer", "ratio", "target", "other peers"
    for name, race in races.items():
        first, *others = peers(race)
        speeds = [f"{peer} {median(race[peer]['speeds']):,.0f}" for peer in (first, *others)]
        ours, target = ratios(race, first), WORKLOADS[name].target
        verdict = f"{target:g}, {'met' if median(ours) >= target else 'missed'}" if target else ""
        cells = spread(race["rljax"]["speeds"]), speeds[0], spread(ours, ".2f"), verdict
        yield name, *cells, ", ".join(speeds[1:])


def _limits(races: dict) -> Iterator[Sequence[str]]:
    yield (
        "workload",
        "emulator alone",
        "matmuls alone",
        "limit",
        "the target needs",
        "rljax, of the limit",
    )
    for name, race in races.items():
        if (work := WORKLOADS[name]).target:
            most, ours = limit(work, race), median(race["rljax"]["speeds"])
            needed = work.target * median(race[peers(race)[0]]["speeds"])
            alone = (spread(race[part]["speeds"]) for part in LIMITS)
            yield name, *alone, f"{most:,.0f}", f"{needed:,.0f}", f"{ours / most:.0%}"


def _solving(figures: dict) -> Iterator[Sequence[str]]:
    yield "env", "agent", "score", "rljax", "sb3", "sbx", "sooner by"
    for env in (env for env in TASKS if env in figures):
        cap, seconds = figures[env]["limit"], figures[env]["seconds"]
        each = [[x or math.inf for x in own] for own in seconds.values()]
        cells = (
            ", ".join(f"{x:.1f}" if x else f">{cap:.0f}" for x in own) for own in seconds.values()
        )
        ours, theirs = median(each[0]), min(map(median, each[1:]))
        sooner = f"{theirs / ours:.1f}" if theirs < math.inf else f">{cap / ours:.1f}"
        yield env, TASKS[env].agent, f"{TASKS[env].score:g}", *cells, sooner


def _start_up(figures: dict) -> Iterator[Sequence[str]]:
    yield "command", "seconds"
    yield from ((name, spread(x, ".2f")) for name, x in figures.get("start-up", {}).items())


def _scaling(figures: dict) -> Iterator[Sequence[str]]:
    yield "change", "process", *PARTS, "peak, GB"
    for change, own in figures.get("scaling", {}).items():
        seconds = (f"{own[f'{part}_seconds']:.1f}" for part in ("process", *PARTS))
        yield change, *seconds, f"{own['peak_gb']:.2f}"


def _chart(races: dict, path: Path) -> None:
    figure = Figure((7, 0.9 + 0.24 * len(races)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="rljax's speed over the fastest peer's")
    for place, (name, race) in enumerate(races.items()):
        ours = ratios(race, peers(race)[0])
        axes.plot([min(ours), max(ours)], [place, place], "C0-")
        axes.plot(median(ours), place, "C0o", label="median and range")
        axes.plot(WORKLOADS[name].target or math.nan, place, "C3|", markersize=11, label="target")
    ticks = 0.2, 0.5, 1, 2, 5, 10, 20
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(range(len(races)), list(races), fontsize=9)
    axes.set_ylim(len(races) - 0.5, -0.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(alpha=0.3)
    axes.legend(handles=axes.lines[1:3], loc="upper left", fontsize=8)
    figure.savefig(path, dpi=110)


def write(docs: Path, figures: dict) -> None:
    """Each table replaces the one that follows the comment with its name."""
    races = {name: figures[name] for name in WORKLOADS if name in figures}
    tables = {
        "throughput": _throughput(races),
        "limits": _limits(races),
        "solving": _solving(figures),
        "start-up": _start_up(figures),
        "scaling": _scaling(figures),
    }
    page = docs / "speed.md"
    text = re.sub(
        r"(<!-- table: (\S+) -->\n)(\|.*\n)*",
        lambda found: found[1] + table(tables[found[2]]),
        page.read_text("utf-8"),
    )
    page.write_text(text, "utf-8")
    _chart(races, docs / "speed.png")
