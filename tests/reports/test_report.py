import csv
import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import rljax
from benchmarks.parts.report import write_run
from rljax.cli import main
from rljax.config.resolving import Config
from rljax.fonts import families_for
from rljax.reports.analysis import Analysis, curve
from rljax.reports.reading import read_groups
from rljax.reports.statistics import ATARI_5


def write(folder, scores, agent="dqn", env="CartPole-v1", summary=None, **settings):
    config = Config.resolve(agent, {"env": env, "num_seeds": len(scores), **settings}).as_dict()
    write_run(folder, config, np.outer(scores, [0, 0.5, 1]), **summary or {})


def table(tmp_path, name):
    with (tmp_path / "page" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_only_runs_that_differ_in_the_seed_alone_are_pooled(tmp_path):
    write(tmp_path / "a", [10, 20], learning_rate=0.1)
    write(tmp_path / "deep" / "b", [60], learning_rate=0.1, seed=2)
    write(tmp_path / "c", [1, 2, 3], learning_rate=0.01)
    shutil.copytree(tmp_path / "c", tmp_path / "copy")
    rljax.report([tmp_path, tmp_path / "a"], out=tmp_path / "page.html", formats=["csv"])
    rows = [
        (row["method"], row["seeds"], float(row["return"])) for row in table(tmp_path, "returns")
    ]
    assert rows == [
        ("dqn (learning_rate=0.01)", "3 of 3", 2),
        ("dqn (learning_rate=0.1)", "3 of 3", 30),
    ]
    assert [row["status"] for row in table(tmp_path, "incomplete")] == ["repeated"]
    assert "Return against learning_rate" in (tmp_path / "page.html").read_text()
    steps, band = curve(read_groups(tmp_path)[1], 0)
    assert (steps.tolist(), band.value.tolist()) == ([5e4, 1e5, 1.5e5], [0, 15, 30])
    assert rljax.results(tmp_path)[-1] == {
        "method": "dqn (learning_rate=0.1)",
        "env": "CartPole-v1",
        "agent": "dqn",
        "learning_rate": 0.1,
        "seed": 2,
        "status": "finished",
        "return": 60,
        "path": str(tmp_path / "deep" / "b"),
    }


def test_atari_is_human_normalised_and_missing_and_failed_seeds_are_shown(tmp_path):
    # Random play scores -20.7 on Pong and 1.7 on Breakout, and a person 14.6 and 30.5.
    failure = {"failures": [{"seed": 2, "step": 7, "quantity": "loss"}]}
    write(tmp_path / "a", [14.6, 14.6, 99], env="ALE/Pong-v5", summary=failure, name="x")
    write(tmp_path / "b", [16.1, 16.1], env="Breakout-v5", name="x")
    write(tmp_path / "c", [-20.7], "ppo", "ALE/Pong-v5", name="x")
    write(tmp_path / "d", [30.5], "ppo", "Breakout-v5", name="x")
    write(tmp_path / "e", [5], "ppo", "Qbert-v5", {"status": "interrupted"}, name="x")
    assert (
        main(["report", str(tmp_path), "--out", str(tmp_path / "page.html"), "--formats", "csv"])
        == 0
    )
    means = {
        row["method"]: (float(row["mean"]), row["mean 95% low"] != "")
        for row in table(tmp_path, "aggregates")
    }
    assert means == {
        "x (agent=dqn)": (pytest.approx(0.75), True),
        "x (agent=ppo)": (pytest.approx(0.5), False),
    }
    assert [(row["env"], row["seeds"], row["status"]) for row in table(tmp_path, "incomplete")] == [
        ("ALE/Pong-v5", "2", "failed"),
        ("ALE/Pong-v5", "1 2", "missing"),
        ("Breakout-v5", "1", "missing"),
        ("Qbert-v5", "0", "missing"),
        ("Qbert-v5", "0", "unfinished"),
    ]


def test_names_stay_text_and_the_page_needs_nothing_else(tmp_path):
    name = "=<script>_a/b|$x^$&"
    write(tmp_path / "a", [1, 2], name=name)
    write(tmp_path / "b", [3, 4], name="_plain")
    (tmp_path / "b" / "config.yaml").write_text(
        (tmp_path / "b" / "config.yaml")
        .read_text()
        .replace("agent: dqn", "agent: 'no_such_module:X'")
    )
    page = rljax.report(
        tmp_path, out=tmp_path / "page.html", formats=["csv", "md", "tex", "png", "pdf"]
    )
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(page.read_text())
    assert name in texts
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert all(
        re.match("#|data:", x) for _, own in tags for key, x in own if key in ("src", "href")
    )
    assert table(tmp_path, "returns")[0]["method"] == f"'{name}"
    assert r"| =\<script\>\_a/b\|\$x^\$\& |" in (tmp_path / "page" / "returns.md").read_text()
    latex = r"=\textless{}script\textgreater{}\_a/b\textbar{}\$x\textasciicircum{}\$\& &"
    assert latex in (tmp_path / "page" / "returns.tex").read_text()
    assert (tmp_path / "page" / "curves-seconds.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "page" / "profiles.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_without_runs_is_refused(tmp_path, capsys):
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "page.html")]) == 2
    assert "There is no run in" in capsys.readouterr().err


def test_other_envs_are_kept_apart_and_other_differences_lead_the_page(tmp_path):
    lake = {"env": "FrozenLake-v1"}
    write(tmp_path / "a", [1, 2], name="short", total_steps=1_000, **lake)
    write(tmp_path / "b", [3, 4], name="long", total_steps=9_000, **lake)
    write(tmp_path / "c", [8, 9], name="easy", env_options={"is_slippery": False}, **lake)
    page = rljax.report(tmp_path, out=tmp_path / "page.html", formats=["csv"]).read_text()
    assert [(row["what differs"], row["how"]) for row in table(tmp_path, "differences")] == [
        (
            "the env itself, so these are kept apart",
            "FrozenLake-v1 (is_slippery=false); FrozenLake-v1",
        ),
        ("total_steps", "9000 for long; 1000 for short"),
    ]
    assert re.findall(r'<section id="(\w+)"', page)[0] == "differences"
    assert "improvement" not in page


def test_the_atari_5_score_is_the_published_regression(tmp_path):
    """BTR's scores at 40M frames, which are reported as 2.54."""
    games = {"BattleZone": 77_987, "DoubleDunk": -8.3, "NameThisGame": 22_191}
    for game, score in (games | {"Phoenix": 70_786, "Qbert": 15_558}).items():
        write(tmp_path / game, [0.9 * score, 1.1 * score], env=f"{game}-v5")
    write(tmp_path / "one game", [1], "ppo", "Qbert-v5")
    rljax.report(tmp_path, out=tmp_path / "page.html", formats=["csv"])
    (row,) = table(tmp_path, "atari-5")
    assert (row["method"], float(row["Atari-5 score"])) == ("dqn", pytest.approx(2.54, abs=0.005))
    assert float(row["Atari-5 score 95% low"]) < 2.54 < float(row["Atari-5 score 95% high"])


@pytest.mark.parametrize(
    ("env", "settings", "agents"),
    [
        ("ALE/{}-v5", {}, {"BTR", "IQN with IMPALA's encoder", "Rainbow"}),
        ("{}-v5", {"env_options": {"use_fire_reset": False}}, {"PQN", "PQN with Hadamax"}),
        ("ALE/{}-v5", {"env_options": {"episodic_life": True}}, set()),
        ("ALE/{}-v5", {"action_repeat": 5}, set()),
    ],
)
def test_published_scores_stand_only_beside_runs_with_their_rules(env, settings, agents, tmp_path):
    for game in ATARI_5:
        write(tmp_path / game, [1], env=env.format(game), total_steps=1.2e6, **settings)
    analysis = Analysis(read_groups(tmp_path))
    scores = {
        (x.removesuffix(", published"), n): y for (x, n), y in analysis.published_atari_5().items()
    }
    assert {agent for agent, _ in scores} == agents
    curves = analysis.published_curves(env.format("Qbert"))
    if "BTR" not in agents:
        assert not curves, "200M frames are too far from so short a run"
        return
    assert (scores["BTR", 10e6], scores["Rainbow", 199e6]) == pytest.approx((0.64, 1.17), abs=0.005)
    assert curves["BTR, published"].tolist() == [[2.5e6, 5e6], [2_070, 6_563]]
    page = rljax.report(tmp_path, out=tmp_path / "page.html").read_text()
    assert "Grey marks are published" in page
    assert "<td>BTR, published</td><td>200M</td><td>4.8</td>" in page


def test_a_loss_that_was_edited_between_two_envs_is_two_methods(tmp_path):
    for env, digest in ("CartPole-v1", "1111"), ("Acrobot-v1", "2222"):
        write(tmp_path / env, [1], env=env, loss=lambda standard: standard)
        (tmp_path / env / "identity.json").write_text(f'{{"loss": ["{digest}"]}}')
    methods = {row["method"] for row in rljax.results(tmp_path)}
    assert methods == {"dqn (loss code=1111)", "dqn (loss code=2222)"}
    assert {row["method"] for row in rljax.results(tmp_path, same_code=True)} == {"dqn"}


def with_metrics(folder, **columns):
    """Adds values to a run's rows, which `write` orders by seed and then by step."""
    rows = list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_evaluations_successes_and_named_metrics_are_drawn(tmp_path):
    write(tmp_path / "a", [10, 20])
    page = rljax.report(tmp_path, out=tmp_path / "page.html", formats=["csv"])
    assert "Evaluation against" not in page.read_text()
    assert "success" not in page.read_text()
    rates = [None, 0, 0.5, None, 0.5, 1]
    with_metrics(tmp_path / "a", eval_return=[None, 1, 10, None, 3, 20], eval_success_rate=rates)
    flags = "--out", str(page), "--formats", "csv", "--metrics", "loss"
    assert main(["report", str(tmp_path), *flags]) == 0
    for title in "Evaluation", "eval_success_rate", "loss":
        assert f"<h2>{title} against env steps" in page.read_text()
    steps, band = curve(read_groups(tmp_path)[0], 0, "eval_return")
    assert (steps.tolist(), band.value.tolist()) == ([1e5, 1.5e5], [2, 15])
    assert float(table(tmp_path, "returns")[0]["success rate"]) == 0.75
    assert [row["success_rate"] for row in rljax.results(tmp_path)] == [0.5, 1]
    with pytest.raises(rljax.UsageError, match=r"No run has logged 'los'\. Did you mean .?loss"):
        rljax.report(tmp_path, out=page, metrics="los")


def test_results_have_a_column_for_a_setting_that_tells_two_names_apart(tmp_path):
    write(tmp_path / "a", [1], name="far", gamma=0.999)
    write(tmp_path / "b", [2], name="near", gamma=0.9)
    write(tmp_path / "c", [3], "ppo", name="other", gamma=0.95)
    rows = rljax.results(tmp_path)
    assert list(rows[0]) == ["method", "env", "agent", "gamma", "seed", "status", "return", "path"]
    assert {x["method"]: x["gamma"] for x in rows} == {"far": 0.999, "near": 0.9, "other": 0.95}


@pytest.mark.filterwarnings("error:Glyph")
def test_a_name_is_drawn_in_an_installed_font_that_has_its_letters(tmp_path, monkeypatch):
    """The font is made here, for a letter of Linear B that no other is likely to have."""
    letter, builder, blank = "\U00010000", FontBuilder(1_000), TTGlyphPen(None).glyph()
    builder.setupGlyphOrder([".notdef", "a"])
    builder.setupCharacterMap({ord(letter): "a"})
    builder.setupGlyf({".notdef": blank, "a": blank})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "a": (500, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Knossos", "styleName": "Regular", "psName": "Knossos"})
    builder.setupOS2()
    builder.setupPost()
    (tmp_path / "fonts").mkdir()
    builder.save(tmp_path / "fonts" / "knossos.ttf")
    (tmp_path / "fonts" / "broken-regular.ttf").write_text("no font")
    monkeypatch.setattr(font_manager, "X11FontDirectories", [str(tmp_path / "fonts")])
    write(tmp_path / "a", [1, 2], name=f"idea {letter}")
    rljax.report(tmp_path / "a", out=tmp_path / "page.html", formats=["png"])
    assert (tmp_path / "page" / "curves-steps.png").exists()
    assert families_for("plain, or Ελληνικά") == ["sans-serif"]
