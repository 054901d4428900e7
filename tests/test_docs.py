import re
from pathlib import Path

import pytest

from rljax import exploration, losses, networks, replay
from rljax.agents import AGENTS
from rljax.config.run_options import RunOptions

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
EXAMPLES = [
    pytest.param(code, id=name)
    for name in sorted(PAGES)
    for code in re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_each_example_runs(code, tmp_path, monkeypatch, request):
    if re.search(r"total_steps=\d\d+_000", code):
        request.getfixturevalue("optimised")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(code, names)
    assert "assert " in code or names["run"].summary["status"] == "finished"


@pytest.mark.parametrize("package", [losses, networks, exploration, replay])
def test_every_public_part_is_documented(package):
    text = PAGES["losses.md"] + PAGES["parts.md"]
    assert [name for name in package.__all__ if not re.search(rf"`{name}\b", text)] == []


@pytest.mark.parametrize("options", [RunOptions, *AGENTS.values()])
def test_every_option_is_documented(options):
    text = "".join(
        PAGES[f"{name}.md"]
        for name in ("agents", "runs", "envs", "shaping", "atari", "checkpoints", "datasets")
    )
    assert [
        name
        for name in options.model_fields
        if not re.search(rf"`(--)?{name.replace('_', '.')}\b", text)
    ] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*\n .*pytest$", PAGES["README.md"], re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()
