"""`rljax.report`: one page that holds everything, and its figures and tables as files."""

import base64
import html
import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from rljax.errors import UsageError, did_you_mean
from rljax.files import refusing_unwritable, replacing, user_path
from rljax.reports.reading import Folders, read_groups, tidy
from rljax.reports.seed_groups import SeedGroup

FORMATS = "pdf", "png", "csv", "md", "tex"
_TITLES = {
    "differences": "What differs besides the method",
    "incomplete": "Missing and failed seeds",
    "doubtful": "Diverged and doubtful seeds",
    "atari-5": "Atari-5",
    "published": "Published scores",
    "aggregates": "Aggregates",
    "profiles": "Performance profiles",
    "improvement": "Probability of improvement",
    "returns": "Returns on each env",
}
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rljax report</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: #fff }}
h2 {{ margin-top: 2.5rem }} p {{ color: #555 }}
img {{ max-width: 100% }} nav a {{ margin-right: 1rem; display: inline-block }}
.wide {{ overflow: auto; max-height: 40rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #ddd }}
th {{ position: sticky; top: 0; background: #fff }}
#differences h2, #incomplete h2, #doubtful h2 {{ color: #b00 }}
</style>
<h1>rljax report</h1>
<p>{summary}</p>
<nav>{links}</nav>
{sections}
</html>
"""


def report(
    folders: Folders,
    *,
    out: str | PathLike[str] = "report.html",
    formats: Sequence[str] = (),
    metrics: Sequence[str] = (),
    progress: bool = True,
    same_code: bool = False,
) -> Path:
    """Write a page on the runs in or under `folders`, and return its path.

    With `formats`, the figures or tables also go into a folder beside the page, named as it is
    without `.html`.

    Args:
        folders: A folder or several, each a run or with runs somewhere under it.
        out: The page's path, which ends in `.html`.
        formats: Any of pdf and png for the figures, and of csv, md and tex for the tables.
        metrics: Further logged metrics to draw against steps, such as `loss`.
        progress: Whether to print an overview and the path.
        same_code: Take parts of one name for the same, even if they were edited between the runs.
    """
    path, formats = user_path(out), [formats] if isinstance(formats, str) else formats
    for name in formats:
        if name not in FORMATS:
            raise UsageError(f"Unknown format {name!r}.{did_you_mean(name, FORMATS)}")
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report's name should end in .html, unlike {path}.")
    metrics = [metrics] if isinstance(metrics, str) else metrics
    groups = read_groups(folders, same_code, metrics)
    logged = {name for group in groups for seed in group.seeds.values() for name in seed.logged}
    for name in metrics:
        if name not in logged:
            raise UsageError(f"No run has logged {name!r}.{did_you_mean(name, sorted(logged))}")
    files, overview = _contents(groups, formats, metrics)
    for name, data in files.items():
        own = path.with_suffix("") / name if name else path
        with refusing_unwritable(own):
            own.parent.mkdir(parents=True, exist_ok=True)
            with replacing(own) as file:
                file.write(data)
    if progress:
        print(
            f"{overview}\nWrote {path}"
            + f", and its parts in {path.with_suffix('')}" * bool(formats)
        )
    return path


def _contents(
    groups: list[SeedGroup], formats: Sequence[str], metrics: Sequence[str]
) -> tuple[dict[str, bytes], str]:
    """Each file by its name, with the page under none, and a few lines to print."""
    import matplotlib  # these take a second, which a sweep should not wait for

    from rljax.reports import figures, tables
    from rljax.reports.analysis import Analysis

    analysis, files = Analysis(groups), {}
    titles = dict(_TITLES)
    parts: dict[str, list[str]] = {name: [] for name in titles}
    with matplotlib.rc_context(figures.style(analysis, metrics)):
        for name, drawn in figures.figures(analysis, metrics):
            for kind in "svg", *(x for x in formats if x not in tables.FORMATS):
                drawn.figure.savefig(picture := io.BytesIO(), format=kind, dpi=150)
                files[f"{name}.{kind}"] = picture.getvalue()
            source = (
                "data:image/svg+xml;base64," + base64.b64encode(files.pop(f"{name}.svg")).decode()
            )
            titles[name], alt = drawn.title, html.escape(drawn.title)
            parts[name] = [
                f"<p>{html.escape(drawn.caption)}</p>",
                f'<img alt="{alt}" src="{source}">',
            ]
    found = tables.tables(analysis)
    titles["by-env"] = "Settings that depend on the env"
    for name, table in found.items():
        parts.setdefault(name, []).append(tables.as_html(table))
    rows = tidy(analysis.groups)
    for name, table in (found | {"seeds": tables.Table("Each seed.", rows)}).items():
        files |= {
            f"{name}.{x}": write(table).encode()
            for x, write in tables.FORMATS.items()
            if x in formats
        }
    finished = sum(row["return"] is not None for row in rows)
    summary = f"Methods: {len(analysis.methods)}. Envs: {len(analysis.by_env)}. "
    summary += f"Finished seeds: {finished:,} of {len(rows):,}."
    if diverged := sum(row["status"] == "diverged" for row in rows):
        summary += f" Of those, diverged: {diverged:,}."
    if "differences" in found:
        differing = dict.fromkeys(row["what differs"] for row in found["differences"].rows)
        summary += f" The runs differ in: {'; '.join(differing)}."
    if analysis.ranked and not analysis.envs:
        summary += " No env has a score of every method, so there are no aggregates."
    shown = {name: html.escape(titles[name]) for name, own in parts.items() if own}
    files[""] = _PAGE.format(
        summary=html.escape(summary),
        links="\n".join(f'<a href="#{name}">{title}</a>' for name, title in shown.items()),
        sections="\n".join(
            f'<section id="{name}"><h2>{title}</h2>\n{"".join(parts[name])}</section>'
            for name, title in shown.items()
        ),
    ).encode()
    lines = [
        f"{x['env']}  {x['method']}: {tables.text(x['return'])}" for x in found["returns"].rows
    ]
    return files, "\n".join([summary, *lines, tables.BRACKETS] if len(lines) <= 20 else [summary])
