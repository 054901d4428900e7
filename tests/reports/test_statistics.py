import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax.reports import statistics
from rljax.reports.statistics import estimate

# Three envs of four seeds. In order, the twelve are 0 0 .1 | .2 .4 .5 .6 1 1 | 2 3 8.
SCORES = list(np.array([[0, 0.2, 0.4, 1], [0.5, 0.6, 2, 3], [0, 0.1, 1, 8]]))


def test_a_case_worked_by_hand():
    assert statistics.iqm(SCORES) == pytest.approx(3.7 / 6)
    assert statistics.mean(SCORES) == pytest.approx(16.8 / 12)
    assert statistics.median(SCORES) == pytest.approx(6.1 / 4)
    assert statistics.optimality_gap(SCORES) == pytest.approx((2.4 + 0.9 + 1.9) / 12)
    assert_allclose(statistics.profile(SCORES, np.array([0, 1])), [10 / 12, 3 / 12])
    # Against 0.4 and 1: half and one and a half of 8 pairs, then 6, then three and a half.
    others = [np.array([0.4, 1])] * 3
    assert statistics.improvement(SCORES, others) == pytest.approx((2 + 6 + 3.5) / 24)


def test_seeds_are_drawn_within_each_env():
    assert estimate(statistics.mean, [np.zeros(3), np.full(5, 10.0)]) == (5, 5, 5)
    # A quarter of the resamples of two seeds are all the lower, and a quarter all the higher.
    assert statistics.mean_of_seeds(np.array([1.0, 3])) == (2, 1, 3)
    assert np.isnan(estimate(statistics.iqm, [np.ones(1), np.zeros(1)])[1:]).all()


def test_they_agree_with_rliable():
    """`benchmarks/parts/rliable_figures.py` wrote its figures. Intervals have other draws."""
    theirs = json.loads(Path(__file__).with_name("rliable.json").read_text())
    x, y = (list(np.array(scores).T) for scores in theirs["scores"])
    ours = {name: estimate(statistic, x) for name, statistic in statistics.AGGREGATES.items()}
    ours["improvement"] = estimate(statistics.improvement, x, y)
    ours["profile"] = estimate(lambda scores: statistics.profile(scores, np.array([0.5, 1])), x)
    for name, (value, low, high) in ours.items():
        expected = np.array(theirs[name])
        assert_allclose(value, expected[0], rtol=1e-9)
        # A profile moves in steps of one run in 50.
        tolerance = 0.021 if name == "profile" else 0.1 * (expected[2] - expected[1])
        assert_allclose([low, high], expected[1:], atol=tolerance)
