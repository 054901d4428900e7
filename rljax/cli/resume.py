"""`rljax resume`."""

from collections.abc import Sequence

from rljax.cli.flags import SAME_CODE, Parser
from rljax.config.run_options import RunOptions
from rljax.run import resume
from rljax.run.commands import CHANGEABLE

_DESCRIPTION = "Go on with a run from its newest checkpoint. A higher --total-steps extends it."


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax resume", description=_DESCRIPTION)
    parser.add_argument("path", metavar="FOLDER", help="The run's folder.")
    parser.add_argument("--same-code", action="store_true", help=SAME_CODE)
    parser.add_options("options that may change", RunOptions, CHANGEABLE)
    return 1 if resume(**parser.given(arguments)).summary["failures"] else 0
