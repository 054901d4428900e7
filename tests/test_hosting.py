"""rljax as a guest: in a notebook's event loop, with its output in a file."""

import asyncio
import re

import rljax
from rljax.run.logs import display
from tests.harness import assert_trees_equal, small


def test_two_runs_inside_an_event_loop_print_plain_lines(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(display, "_PLAIN_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel does
    name, settings = small("tabular-q", {})

    async def cell():
        runs = [rljax.train(name, "Taxi-v3", out=tmp_path / x, **settings) for x in "ab"]
        return runs[0], rljax.load(runs[1].path)

    first, second = asyncio.run(cell())
    assert_trees_equal(first.params, second.params)
    printed = capsys.readouterr().out
    assert (
        len(re.findall(r"^200/200  [\d,]+ steps/s  return \S+  0:00:00 left$", printed, re.M)) == 2
    )
    assert not re.search("[\x1b\r]", printed)
