"""`rljax report`."""

from collections.abc import Sequence

from rljax.cli.flags import SAME_CODE, Parser
from rljax.reports import report
from rljax.reports.reporting import FORMATS

_DESCRIPTION = "Write one HTML page with the curves, statistics and tables of some runs."


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax report", description=_DESCRIPTION)
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="Runs, or folders of them.")
    parser.add_argument("--out", metavar="FILE", help="The page. report.html unless set.")
    parser.add_argument(
        "--formats", nargs="+", choices=FORMATS, help="Also write the figures or tables as files."
    )
    parser.add_argument(
        "--metrics", nargs="+", metavar="NAME", help="Also draw these logged metrics."
    )
    parser.add_argument("--same-code", action="store_true", help=SAME_CODE)
    report(**parser.given(arguments))
    return 0
