"""`rljax inspect`."""

from collections.abc import Sequence

from rljax.cli.flags import Parser
from rljax.envs import EnvOptions
from rljax.errors import UsageError
from rljax.run import inspect

_DESCRIPTION = """\
Show an env's spaces, the agents that fit it and a random run, and say what is wrong with it.
The options shape it as they would in `rljax train`.
"""


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax inspect", usage="%(prog)s ENV [OPTIONS]", description=_DESCRIPTION)
    parser.add_argument("--out", metavar="FOLDER", help="Gets a picture and a video.")
    parser.add_options("env options", EnvOptions)
    named = bool(arguments) and not arguments[0].startswith("-")
    given = parser.given(["--env"] * named + list(arguments))
    if "env" not in given:
        raise UsageError("Name an env, as in: rljax inspect Pong-v5")
    found = inspect(**given)
    for name, fact in found.facts.items():
        print(f"{name:<15} {fact}")
    for problem in found.problems or ["none found"]:
        print(f"{'problem' if found.problems else 'problems':<15} {problem}")
    for path in found.files:
        print(f"{'wrote':<15} {path}")
    if "out" in given and len(found.files) < 2:
        print(f"{'no video':<15} the env draws nothing, and its observations are not pictures")
    return 1 if found.problems else 0
