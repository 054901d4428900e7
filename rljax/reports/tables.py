"""A report's tables, and their formats. In each, a user's text stays text."""

import csv
import html
import io
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rljax.config.names import shown
from rljax.reports import caveats, statistics
from rljax.reports.analysis import Analysis, human_range
from rljax.reports.seed_groups import ENV_CODE
from rljax.reports.statistics import INTERVAL, Estimate

BRACKETS = f"In brackets: {INTERVAL} over seeds, from {statistics.RESAMPLES:,} resamples."


class Table(NamedTuple):
    caption: str
    rows: list[dict[str, Any]]


def tables(analysis: Analysis) -> dict[str, Table]:
    """By the names of their files. Those without rows are left out."""
    atari_5 = analysis.atari_5()
    found = {
        "differences": Table(
            "These runs were not given the same. Weigh every comparison below with that in mind.",
            caveats.differences(analysis),
        ),
        "incomplete": Table(
            "These seeds are in no statistic or curve. Leaving out a failure flatters its method.",
            caveats.incomplete(analysis),
        ),
        "doubtful": Table("These seeds count in every statistic.", caveats.doubtful(analysis)),
        "atari-5": Table(
            "The median human-normalised score over 57 games, as five of them predict it "
            f"(Aitchison et al., 2023). 1 is a person. {BRACKETS}",
            [
                {"method": method, "games": games, "Atari-5 score": x}
                for (method, games), x in atari_5.items()
            ],
        ),
        "published": Table(
            "Published Atari-5 scores, of agents that were played by the same rules.",
            [
                {"agent": agent, "frames": f"{frames / 1e6:g}M", "Atari-5 score": round(x, 2)}
                for (agent, frames), x in (analysis.published_atari_5() if atari_5 else {}).items()
            ],
        ),
        "aggregates": Table(
            f"Over {len(analysis.envs)} of {len(analysis.by_env)} envs, which every method has. "
            f"Scores are {analysis.scale}. {BRACKETS}",
            [{"method": method} | values for method, values in analysis.aggregates.items()],
        ),
        "improvement": Table(
            f"The chance that a run of one method beats a run of the other. {BRACKETS}",
            [
                {"method": a, "against": b, "probability": x}
                for (a, b), x in analysis.improvements.items()
            ],
        ),
        "returns": _returns(analysis),
        "by-env": _by_env(analysis),
    }
    return {name: table for name, table in found.items() if table.rows}


def _returns(analysis: Analysis) -> Table:
    rows, any_game = [], any(map(human_range, analysis.by_env))
    any_success = any(group.success_rates.size for group in analysis.groups)
    for group in analysis.groups:
        mean = statistics.mean_of_seeds(group.scores) if group.finished else None
        row: dict[str, Any] = {
            "env": group.env,
            "method": group.method,
            "seeds": f"{len(group.finished)} of {len(group.seeds)}",
        }
        actions = "greedy" if group.config.get("eval_greedy", True) else "sampled"
        row |= {
            "scored by": f"{actions} evaluation"
            if group.config.get("eval_episodes", 1)
            else "training",
            "return": mean,
        }
        if any_success:
            rates = group.success_rates
            row["success rate"] = statistics.mean_of_seeds(rates) if rates.size else None
        if any_game:
            game = human_range(group.env)
            row["human-normalised"] = (
                mean and game and Estimate(*((x - game[0]) / (game[1] - game[0]) for x in mean))
            )
        rows.append(row)
    about = "The mean over finished seeds of the final evaluation, or else of the last episodes."
    return Table(f"{about} {BRACKETS}", rows)


def _by_env(analysis: Analysis) -> Table:
    rows = []
    for method in analysis.methods:
        configs = [groups[method].config for groups in analysis.by_env.values() if method in groups]
        names = dict.fromkeys(
            name for config in configs for name in config if name not in ("env", ENV_CODE)
        )
        if varying := [x for x in names if len({repr(config.get(x)) for config in configs}) > 1]:
            rows.append({"method": method, "settings": ", ".join(varying)})
    return Table("A method's settings that differ from one env to another.", rows)


def text(value: Any) -> str:
    if isinstance(value, Estimate):
        ends = (
            "no interval: one seed"
            if math.isnan(value.low)
            else f"{_number(value.low)}, {_number(value.high)}"
        )
        return f"{_number(value.value)} [{ends}]"
    return "" if value is None else shown(value)


def _number(x: float) -> str:
    return f"{x:.0f}" if abs(x) >= 100 else f"{x:.3g}"


def _grid(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    lines = [list(table.rows[0]), *(row.values() for row in table.rows)]
    return [[escape(" ".join(text(value).split())) for value in line] for line in lines]


def as_html(table: Table) -> str:
    head, *body = _grid(table, html.escape)
    lines = [
        "".join(f"<th>{x}</th>" for x in head),
        *("".join(f"<td>{x}</td>" for x in row) for row in body),
    ]
    rows = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f"<p>{html.escape(table.caption)}</p>\n<div class=wide><table>\n{rows}\n</table></div>"


def as_markdown(table: Table) -> str:
    head, *body = _grid(table, lambda x: re.sub(r"([\\`*_<>|&~$!]|(?<=\])\()", r"\\\1", x))
    rows = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body))
    return f"{table.caption}\n\n{rows}"


_LATEX = {x: f"\\{x}" for x in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def as_latex(table: Table) -> str:
    def escape(x: str) -> str:
        return x.translate(str.maketrans(_LATEX))

    head, *body = (" & ".join(row) + r" \\" for row in _grid(table, escape))
    tabular = [
        rf"\begin{{tabular}}{{{'l' * len(table.rows[0])}}}",
        head,
        r"\hline",
        *body,
        r"\end{tabular}",
    ]
    return "\n".join(
        [r"\begin{table}", rf"\caption{{{escape(table.caption)}}}", *tabular, "\\end{table}\n"]
    )


def as_csv(table: Table) -> str:
    """An estimate takes three columns. Text that a spreadsheet would run gets a leading quote."""

    def cell(value: Any) -> Any:
        if isinstance(value, float | int | None):
            return None if isinstance(value, float) and math.isnan(value) else value
        return re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", shown(value))

    estimated = {name for row in table.rows for name, x in row.items() if isinstance(x, Estimate)}
    suffixes = {
        name: ["", " 95% low", " 95% high"][: 3 if name in estimated else 1]
        for name in table.rows[0]
    }
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(cell(name + suffix) for name, own in suffixes.items() for suffix in own)
    for row in table.rows:
        parts = ((x or [None] * 3) if name in estimated else [x] for name, x in row.items())
        writer.writerow(cell(value) for part in parts for value in part)
    return output.getvalue()


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
