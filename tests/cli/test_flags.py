"""Negative numbers are values, and an unknown flag is answered with the nearest known one."""

from pathlib import Path

import pytest

from rljax import UsageError
from rljax.cli.flags import Parser
from rljax.options import Options


class Example(Options):
    scale: float = 1.0
    bounds: tuple[float, ...] = ()
    double: bool = True


@pytest.fixture
def parser():
    parent = Parser(add_help=False)
    parent.add_argument("--config", type=Path)
    parser = Parser(prog="example", parents=[parent])
    parser.add_argument("--out")
    parser.add_argument("--index", type=int)
    parser.add_options("options", Example)
    return parser


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--scale -1e-3", {"scale": "-1e-3"}),
        ("--scale=-1e-3", {"scale": "-1e-3"}),
        ("--bounds -1e3 2 -.5e1 --no-double", {"bounds": ["-1e3", "2", "-.5e1"], "double": False}),
        ("--index -1_000", {"index": -1000}),
        ("--out -1st --config -2.yaml", {"out": "-1st", "config": Path("-2.yaml")}),
    ],
)
def test_a_value_that_begins_like_a_negative_number_arrives_as_typed(parser, command, expected):
    assert parser.given(command.split()) == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--confg x", "no option --confg. Did you mean --config?"),
        ("--ou=x", "no option --ou. Did you mean --out?"),
        ("--scal -1e-3", "Did you mean --scale?"),
        ("--no-doubel", "Did you mean --no-double?"),
        ("--hlep", "Did you mean --help?"),
        ("--scale 1 -1e-3", "Unexpected argument '-1e-3'."),
        ("--index x", "invalid int value: 'x'"),
    ],
)
def test_a_mistake_is_named(parser, command, message):
    with pytest.raises(UsageError) as caught:
        parser.given(command.split())
    assert message in str(caught.value)
