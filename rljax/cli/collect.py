"""`rljax collect`."""

from collections.abc import Sequence

from rljax.cli.flags import Parser
from rljax.errors import UsageError
from rljax.run import load

_DESCRIPTION = (
    "Write a stored run's episodes as a Minari dataset: new ones, or those in its replay."
)


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax collect", description=_DESCRIPTION)
    parser.add_argument("folder", metavar="FOLDER", help="The run's folder.")
    parser.add_argument("--out", dest="path", metavar="FOLDER", required=True, help="A new folder.")
    parser.add_argument("--index", type=int, metavar="N", help="The seed's position, from 0.")
    parser.add_argument("--replay", action="store_true", help="Write its replay, and play nothing.")
    parser.add_argument("--episodes", metavar="N", help="How many to play. 100 unless set.")
    parser.add_playing_flags()
    given = parser.given(arguments)
    run = load(given.pop("folder"))
    if not given.pop("replay", False):
        steps = run.collect(**given)
    elif unused := given.keys() - {"path", "index"}:
        raise UsageError(f"--{min(unused).replace('_', '-')} has no effect with --replay.")
    else:
        steps = run.save_replay(**given)
    print(f"Wrote {steps:,} steps to {given['path']}")
    return 0
