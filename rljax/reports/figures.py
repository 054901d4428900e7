"""A report's figures."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from rljax.config.names import shown
from rljax.fonts import families_for
from rljax.reports import statistics
from rljax.reports.analysis import Analysis, curve
from rljax.reports.seed_groups import SeedGroup
from rljax.reports.statistics import INTERVAL, Estimate

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # or a name with two dollar signs would be a formula
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_PUBLISHED = {"color": "grey", "linestyle": ":", "markersize": 4}
_RETURNS = {"curves": "recent_return", "evaluation": "eval_return"}  # by the names of their files
_WORDS = {  # title, axis and caption
    "recent_return": ("Learning curves", "training return", "their last 20 training episodes"),
    "eval_return": ("Evaluation", "evaluation return", "their evaluation episodes"),
}
_MOST_SWEPT = 8  # settings that get a figure
_PANEL = 2.9, 2.2  # inches


class Drawn(NamedTuple):
    title: str
    caption: str
    figure: Figure


def style(analysis: Analysis, metrics: Sequence[str]) -> Any:
    """Matplotlib's settings, with fonts for the user's names."""
    names = [f"{x.method} {x.env} {x.settings}" for x in analysis.groups]
    return _STYLE | {"font.family": families_for(" ".join([*names, *metrics]))}


def figures(analysis: Analysis, metrics: Sequence[str]) -> Iterator[tuple[str, Drawn]]:
    """By the names of their files. Draw and save them within `style`."""
    styles = _styles(analysis.methods)
    if analysis.normalized:
        yield "aggregates", _aggregates(analysis, styles)
        yield "profiles", _profiles(analysis, styles)
    if analysis.improvements:
        yield "improvement", _improvement(analysis, styles)
    for name, metric in _RETURNS.items():
        if analysis.has_curve(metric) or (analysis.ranked and name == "curves"):
            for column, unit in enumerate(("steps", "seconds")):
                yield f"{name}-{unit}", _curves(analysis, styles, column, metric)
    rates = [x for x in ("success_rate", "eval_success_rate") if analysis.has_curve(x)]
    for number, metric in enumerate(dict.fromkeys([*metrics, *rates]), 1):
        yield f"metric-{number}", _curves(analysis, styles, 0, metric)
    for number, name in enumerate(analysis.swept()[:_MOST_SWEPT], 1):
        yield f"setting-{number}", _against(analysis, name)


def _styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    colours, lines = colormaps["tab10"], ["-", "--", ":", "-."]
    return {
        x: {"color": colours(i % 10), "linestyle": lines[i // 10 % 4]} for i, x in enumerate(names)
    }


def _bars(axes: Axes, estimates: Sequence[Estimate], colours: Sequence[Any]) -> None:
    value, low, high = np.array(estimates, float).T
    places, axes.use_sticky_edges = np.arange(len(value)), False
    axes.barh(
        places,
        np.nan_to_num(high - low),
        0.6,
        np.where(np.isnan(low), value, low),
        color=colours,
        alpha=0.7,
    )
    axes.vlines(value, places - 0.3, places + 0.3, "black")
    axes.set_ylim(len(value) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _wrapped(names: Iterable[str]) -> list[str]:
    return [textwrap.fill(name, 60) for name in names]


def _aggregates(analysis: Analysis, styles: dict) -> Drawn:
    methods = list(analysis.aggregates)
    figure = Figure((11, 1.1 + 0.36 * len(methods)), layout="constrained")
    panels = figure.subplots(1, len(statistics.AGGREGATES), sharey=True)
    for axes, name in zip(panels, statistics.AGGREGATES, strict=True):
        _bars(
            axes,
            [analysis.aggregates[x][name] for x in methods],
            [styles[x]["color"] for x in methods],
        )
        axes.set_title(name)
    panels[0].set_yticks(range(len(methods)), _wrapped(methods))
    figure.supxlabel(f"normalised score; bars: {INTERVAL}", fontsize=9)
    return Drawn("Aggregates", "", figure)


def _improvement(analysis: Analysis, styles: dict) -> Drawn:
    pairs = list(analysis.improvements)
    figure = Figure((11, 1.0 + 0.4 * len(pairs)), layout="constrained")
    axes = figure.add_subplot(xlabel=f"P(left > right); bars: {INTERVAL}")
    _bars(axes, list(analysis.improvements.values()), [styles[a]["color"] for a, _ in pairs])
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.set(xlim=(-0.01, 1.01), xticks=np.linspace(0, 1, 5))
    axes.set_yticks(range(len(pairs)), _wrapped(a for a, _ in pairs))
    axes.secondary_yaxis("right").set_yticks(range(len(pairs)), _wrapped(b for _, b in pairs))
    return Drawn("Probability of improvement", "", figure)


def _band(axes: Axes, places: np.ndarray, estimate: Estimate, line: Mapping[str, Any]) -> None:
    axes.plot(places, estimate.value, linewidth=1.3, marker="o" * (len(places) == 1), **line)
    axes.fill_between(
        places, estimate.low, estimate.high, color=line["color"], alpha=0.2, linewidth=0
    )


def _profiles(analysis: Analysis, styles: dict) -> Drawn:
    thresholds, profiles = analysis.profiles()
    own = {method: styles[method] for method in profiles}
    figure, (axes,) = _panels([""], own, "normalised score", "share of runs above it", "bands")
    for method, estimate in profiles.items():
        _band(axes, thresholds, estimate, styles[method])
    return Drawn("Performance profiles", f"Scores are {analysis.scale}.", figure)


def _curves(analysis: Analysis, styles: dict, column: int, metric: str) -> Drawn:
    title, axis, meaning = _WORDS.get(metric, (metric, metric, f"the logged {metric}"))
    unit, has_marks = ("env steps", "seconds")[column], metric in _WORDS and not column
    published = {x: analysis.published_curves(x) if has_marks else {} for x in analysis.by_env}
    labels = dict.fromkeys(label for curves in published.values() for label in curves)
    marks = {
        x: _PUBLISHED | {"marker": mark} for x, mark in zip(labels, cycle("os^Dv"), strict=False)
    }
    figure, panels = _panels(list(analysis.by_env), styles | marks, unit, axis, "bands")
    for axes, (env, groups) in zip(panels, analysis.by_env.items(), strict=True):
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for method, group in groups.items():
            if found := curve(group, column, metric):
                _band(axes, *found, styles[method])
        for label, points in published[env].items():
            axes.plot(*points, **marks[label])
    caption = f"The mean over finished seeds of {meaning}."
    if labels:
        caption += " Grey marks are published scores under the same rules."
    if column:
        caption += " Time includes compiling, and is shared by the seeds and trials of one program."
    return Drawn(f"{title} against {unit}", caption, figure)


def _against(analysis: Analysis, name: str) -> Drawn:
    """One line for each value of the other settings, except those that move with this one."""
    groups = [
        x for x in analysis.groups if x.finished and type(x.settings.get(name)) in (int, float)
    ]
    values: dict[tuple, set[str]] = defaultdict(set)
    for group in groups:
        for other, value in group.settings.items():
            env = group.env_apart_from(group.settings)
            values[other, group.family, env, group.settings[name]].add(shown(value))
    apart = {key[0] for key, own in values.items() if len(own) > 1} | {"agent", "preset"}
    lines: dict[str, dict[str, list[SeedGroup]]] = defaultdict(lambda: defaultdict(list))
    for group in sorted(groups, key=lambda group: group.settings[name]):
        others = (f"{k}={shown(x)}" for k, x in group.settings.items() if k in apart)
        lines[group.env_apart_from(group.settings)][", ".join([group.family, *others])].append(
            group
        )
    styles = _styles(list(dict.fromkeys(label for own in lines.values() for label in own)))
    figure, panels = _panels(sorted(lines), styles, name, "final return", "bars")
    numbers = [group.settings[name] for group in groups]
    for axes, env in zip(panels, sorted(lines), strict=True):
        for label, line in lines[env].items():
            places = [group.settings[name] for group in line]
            value, low, high = np.array([statistics.mean_of_seeds(x.scores) for x in line]).T
            axes.plot(places, value, marker="o", markersize=4, **styles[label])
            axes.vlines(places, low, high, styles[label]["color"])
        if 0 < 30 * min(numbers) <= max(numbers):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
    moving = dict.fromkeys(k for group in groups for k in group.settings if k not in (*apart, name))
    caption = f" Along a line these change too: {', '.join(moving)}." * bool(moving)
    return Drawn(f"Return against {name}", f"The mean over finished seeds.{caption}", figure)


def _panels(titles: Sequence[str], styles: dict, x: str, y: str, marks: str) -> tuple[Figure, list]:
    """A grid with one legend above it. Laid out by hand, since matplotlib takes seconds on many."""
    columns = min(len(titles), 3 if len(titles) <= 9 else 5)
    rows, zoom = math.ceil(len(titles) / columns), {1: 2.0, 2: 1.5, 3: 1.2}.get(columns, 0.85)
    width, longest = columns * _PANEL[0] * zoom + 0.4, max(map(len, styles))
    across = max(1, int(width / (0.6 + 0.066 * longest)))
    width, top = max(width, 0.6 + 0.066 * longest), 0.4 + 0.19 * math.ceil(len(styles) / across)
    height = rows * _PANEL[1] * min(zoom, 1.5) + top + 0.3
    figure = Figure((width, height))
    edges = {
        "left": 0.9 / width,
        "right": 1 - 0.2 / width,
        "bottom": 0.6 / height,
        "top": 1 - top / height,
    }
    grid = figure.add_gridspec(rows, columns, wspace=0.28, hspace=0.4, **edges)
    panels = [
        figure.add_subplot(grid[i], title=textwrap.fill(name, 40)) for i, name in enumerate(titles)
    ]
    for axis in (axis for axes in panels for axis in (axes.xaxis, axes.yaxis)):
        axis.set_major_locator(MaxNLocator(4))
    handles = [Line2D([], [], **own) for own in styles.values()]
    # The space keeps a leading underscore from hiding its entry.
    figure.legend(
        handles, [f" {name}" for name in styles], loc="upper center", ncols=across, frameon=False
    )
    figure.supxlabel(f"{x}; {marks}: {INTERVAL}", y=0.1 / height, fontsize=9)
    figure.supylabel(y, x=0.1 / width, fontsize=9)
    return figure, panels
