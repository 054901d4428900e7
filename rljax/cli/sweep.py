"""`rljax sweep`."""

from collections.abc import Sequence
from pathlib import Path

from rljax.cli.flags import Pairs, Parser
from rljax.config.run_options import RunOptions
from rljax.errors import UsageError
from rljax.sweeps import sweep
from rljax.sweeps.execution import Execution

_DESCRIPTION = """\
Run the trials of a sweep file, each in a folder of its own. Running it again skips those that have
finished, and resumes those that were cut off.
"""


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax sweep", usage="%(prog)s FILE [OPTIONS]", description=_DESCRIPTION)
    parser.add_argument("config", metavar="FILE", help="The sweep file.")
    parser.add_argument("--out", metavar="FOLDER", help="By default in runs/, named as the file.")
    parser.add_argument(
        "--set", action=Pairs, nargs="+", metavar="NAME=VALUE", help="Override any of its options."
    )
    parser.add_options("where it runs", Execution)
    parser.add_options("run options, which override the file", RunOptions)
    given = parser.given(arguments)
    if own := given.get("set", {}).keys() & {"config", "out", "progress"}:
        raise UsageError(f"--set is for the options of a run, which {min(own)} is not.")
    given = {"out": Path("runs", Path(given["config"]).stem)} | given.pop("set", {}) | given
    return 1 if sweep(**given).failures else 0
