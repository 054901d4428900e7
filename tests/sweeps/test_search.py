import json
import re

import numpy as np
import pytest

import rljax
from rljax.sweeps import execution
from rljax.sweeps.points import Search
from rljax.sweeps.proposals import Attempt, proposed

BASE = {
    "agent": "tabular-q",
    "env": "FrozenLake-v1",
    "num_envs": 4,
    "total_steps": 8_000,
    "log_every": 1_000,
    "eval_episodes": 20,
    "diagnostics": False,
    "tensorboard": False,
}
SETTINGS = {"learning_rate": {"low": 1e-3, "high": 1, "log": True}, "gamma": [0.5, 0.99]}


def search(out, options=None, **changes):
    section = {"trials": 6, "batch": 3, "keep": 0.3, "final_seeds": 2, "settings": SETTINGS}
    config = BASE | {"sweep": {"search": section | changes}}
    return rljax.sweep(config, out=out, progress=False, **{"workers": 0} | (options or {}))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return search(tmp_path_factory.mktemp("search"))


def test_the_best_of_each_batch_go_on_and_the_winner_is_scored_on_fresh_seeds(study):
    trials = json.loads((study.path / "search.json").read_text())["trials"]
    for batch in trials[:3], trials[3:]:
        (went_on,) = [x for x in batch if x["return"] is not None]
        assert went_on["early_return"] == max(x["early_return"] for x in batch)
    early = [json.loads(path.read_text()) for path in study.path.glob("early/*/summary.json")]
    assert [(x["status"], x["steps"], x["seeds"]) for x in early] == [("stopped", 2_000, [0])] * 6
    finished = [x for x in trials if x["return"] is not None]
    assert [x["return"] for x in study.results()] in (
        [x["return"] for x in finished],
        [x["return"] for x in finished[::-1]],
    )
    winner, final = max(finished, key=lambda x: x["return"]), rljax.load(study.best.paths[0])
    assert study.best.settings == {name: winner[name] for name in SETTINGS}
    assert final.config.items() >= study.best.settings.items()
    assert (final.summary["seeds"], final.summary["steps"]) == ([1, 2], 8_000)
    assert study.best.mean == pytest.approx(np.mean(final.summary["eval_returns"]))


def test_a_search_that_is_cut_off_goes_on_to_the_same_end(study, tmp_path, monkeypatch):
    execute, stages = execution.Runner.execute, []

    def until_the_third(self, jobs, quietly):
        stages.append(jobs)
        if len(stages) == 3:
            raise KeyboardInterrupt
        execute(self, jobs, quietly)

    with monkeypatch.context() as patch:
        patch.setattr(execution.Runner, "execute", until_the_third)
        with pytest.raises(KeyboardInterrupt):
            search(tmp_path)
    (programs,) = zip(*stages[0], strict=True)
    assert [len(trials) for trials in programs] == [3]
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/summary.json")}
    search(tmp_path)
    assert (tmp_path / "search.json").read_text() == (study.path / "search.json").read_text()
    assert len(done) == 4
    assert done == {path: path.stat().st_mtime_ns for path in done}
    with pytest.raises(rljax.UsageError, match="was among other settings"):
        search(tmp_path, settings={"gamma": [0.5, 0.9]})


def test_proposals_keep_to_their_ranges_and_gather_where_scores_were_high():
    spans = {"x": {"low": 1e-4, "high": 1, "log": True}, "n": {"low": 1, "high": 9}}
    spec, past = Search(trials=64, settings=spans | {"c": list("abc")}), []
    for _ in range(4):
        for own in proposed(spec, {"n"}, past, 16):
            past.append(Attempt(own, 0.0, -abs(np.log10(own["x"]) + 1) - (own["c"] != 2)))
    assert all(1e-4 <= x["x"] <= 1 and x["n"] in range(1, 10) for x, *_ in past)
    first, last = (np.mean([x.score for x in batch]) for batch in (past[:16], past[-16:]))
    assert last > first / 2


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"gamma": {"low": 0.5, "high": 2}}, {}, "Bad gamma 2"),
        ({"gamma": {"low": 0, "high": 1, "log": True}}, {}, "above 0 with log"),
        ({"gamma": {"low": 0.5, "hihg": 1}}, {}, "Did you mean high"),
        ({"gamma": 0.5}, {}, "should be a list, or a range"),
        ({"gama": [0.5]}, {}, "Did you mean gamma"),
        ({"seed": [1, 2]}, {}, "seed cannot be searched"),
        ({"temperature": [1, 2]}, {}, "temperature has no effect"),
        (SETTINGS, {"gamma": 0.9}, "gamma is swept"),
        (SETTINGS, {"eval_episodes": 0}, "eval_episodes cannot be 0"),
        (SETTINGS, {"index": 0}, "cannot be split by index"),
    ],
)
def test_a_bad_search_is_refused_before_anything_is_written(settings, options, message, tmp_path):
    with pytest.raises(rljax.UsageError, match=message):
        search(tmp_path, options, settings=settings)
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_lists_a_files_first_batch_with_integers_and_none_as_typed(tmp_path, capsys):
    (tmp_path / "search.yaml").write_text(
        "agent: dqn\nenv: CartPole-v1\nsweep:\n  search:\n    trials: 20\n    settings:\n"
        "      max-grad-norm: [none]\n      batch_size: {low: 1e1, high: 1e3, log: yes}\n"
    )
    rljax.sweep(tmp_path / "search.yaml", out=tmp_path / "out", dry_run=True)
    lines = capsys.readouterr().out.splitlines()
    assert [bool(re.fullmatch(r"max_grad_norm=none,batch_size=\d+", x)) for x in lines] == [
        True
    ] * 8
    assert not (tmp_path / "out").exists()
