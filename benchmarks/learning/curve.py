"""Write runs' learning curves as NAME.csv and NAME.png, with a peer's beside them if given.

python benchmarks/learning/curve.py RUN [RUN ...] NAME [--peer SBX runs/sbx.jsonl]
"""

import argparse
import csv
import json
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from matplotlib.figure import Figure

import rljax


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("name", type=Path)
    parser.add_argument("--peer", nargs=2, metavar=("LIBRARY", "FILE"), help="from sbx_curve.py")
    arguments = parser.parse_args()
    runs = [rljax.load(path) for path in arguments.runs]
    run, logged = runs[0], (row for run in runs for row in run.metrics)
    rows = [row | {"library": "rljax"} for row in logged if row["recent_return"] is not None]
    if arguments.peer:
        lines = Path(arguments.peer[1]).read_bytes().splitlines()
        rows += [json.loads(line) | {"library": arguments.peer[0]} for line in lines]
    with arguments.name.with_suffix(".csv").open("w", newline="") as file:
        columns = ["library", "seed", "step", "episodes", "recent_return"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    curve = itemgetter("library", "seed")
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    title = f"{run.config['agent'].upper()} on {run.spec.name}, {run.config['preset']} preset"
    axes = figure.add_subplot(title=title, xlabel="env steps", ylabel="mean of last 20 episodes")
    for (library, _), group in groupby(sorted(rows, key=curve), curve):
        axes.plot(
            *zip(*((row["step"], row["recent_return"]) for row in group), strict=True),
            label=library,
        )
    if arguments.peer:
        axes.legend()
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    figure.savefig(arguments.name.with_suffix(".png"), dpi=120)


if __name__ == "__main__":
    main()
