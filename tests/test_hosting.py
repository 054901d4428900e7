"""rljax as a guest: in a notebook's event loop, with its output in a file, and in an import."""

import asyncio
import re
import subprocess
import sys

import rljax
from rljax.run.logs import display
from tests.harness import assert_trees_equal, small


def test_two_runs_inside_an_event_loop_print_plain_lines(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(display, "_PLAIN_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel does
    name, settings = small("dqn", {})

    async def cell():
        runs = [rljax.train(name, "CartPole-v1", out=tmp_path / x, **settings) for x in "ab"]
        return runs[0], rljax.load(runs[1].path)

    first, second = asyncio.run(cell())
    assert_trees_equal(first.params, second.params)
    printed = capsys.readouterr().out
    assert (
        len(re.findall(r"^200/200  [\d,]+ steps/s  return \S+  0:00:00 left$", printed, re.M)) == 2
    )
    assert not re.search("[\x1b\r]", printed)


SCRIPT = """
import os, jax
before = dict(jax.config.values), os.environ.get("XLA_FLAGS")
import rljax
rljax.train("tabular-q", "FrozenLake-v1", total_steps=64, eval_episodes=0, out="run")
assert {name: jax.config.values[name] for name in before[0]} == before[0]
assert os.environ.get("XLA_FLAGS") == before[1]
"""


def test_importing_and_training_change_no_setting_of_jax(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
