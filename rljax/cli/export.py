"""`rljax export`."""

from collections.abc import Sequence

from rljax.cli.flags import Parser
from rljax.run import load

_DESCRIPTION = "Write a stored run's policy as one file, for rljax.load_policy."


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax export", description=_DESCRIPTION)
    parser.add_argument("folder", metavar="FOLDER", help="The run's folder.")
    parser.add_argument("--out", dest="path", metavar="FILE", required=True, help="The new file.")
    parser.add_argument("--index", type=int, metavar="N", help="The seed's position, from 0.")
    parser.add_argument("--which", choices=["last", "best"], help="The weights. last unless set.")
    given = parser.given(arguments)
    load(given.pop("folder")).export(**given)
    print(f"Wrote {given['path']}")
    return 0
