"""Write a run's learning curve as NAME.csv and NAME.png.

python benchmarks/curve.py runs/pong docs/pong
"""

import argparse
import csv
from pathlib import Path

from matplotlib.figure import Figure

import rljax


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name", type=Path)
    arguments = parser.parse_args()
    run = rljax.load(arguments.run)
    rows = [row for row in run.metrics if row["recent_return"] is not None]
    with arguments.name.with_suffix(".csv").open("w", newline="") as file:
        columns = ["seed", "step", "episodes", "recent_return"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    title = f"{run.config['agent'].upper()} on {run.spec.name}, {run.config['preset']} preset"
    axes = figure.add_subplot(title=title, xlabel="env steps", ylabel="mean of last 20 episodes")
    for seed in run.summary["seeds"]:
        own = [row for row in rows if row["seed"] == seed]
        axes.plot([row["step"] for row in own], [row["recent_return"] for row in own])
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    figure.savefig(arguments.name.with_suffix(".png"), dpi=120)


if __name__ == "__main__":
    main()
