"""A run's learning curve."""

from collections import defaultdict
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from rljax.fonts import families_for
from rljax.run.logs.metrics import RECENT

_LINES = {"recent_return": f"last {RECENT} training episodes", "eval_return": "evaluation"}


def draw_curve(file: IO[bytes], title: str, rows: Sequence[dict[str, Any]]) -> None:
    """The mean over the seeds, in a band from the lowest to the highest."""
    from matplotlib.figure import Figure

    figure = Figure((6, 3.4), layout="constrained")
    axes, seeds = figure.add_subplot(xlabel="env steps", ylabel="return"), {x["seed"] for x in rows}
    about = f", mean and range of {len(seeds)} seeds" * (len(seeds) > 1)
    axes.set_title(title + about, parse_math=False, fontsize=10, family=families_for(title))
    for (name, label), style in zip(_LINES.items(), ("C0-", "C1o"), strict=True):
        points = defaultdict(list)
        for row in rows:
            if row.get(name) is not None:
                points[row["step"]].append(row[name])
        if points:
            low, mean, high = np.array([(min(x), np.mean(x), max(x)) for x in points.values()]).T
            axes.plot(list(points), mean, style, label=label, markersize=4)
            band = axes.fill_between if name == "recent_return" else axes.vlines
            band(list(points), low, high, color=style[:2], alpha=0.3)
            axes.legend(fontsize=8)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    figure.savefig(file, format="png", dpi=120)
