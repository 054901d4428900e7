"""Aggregates over envs, with stratified bootstrap intervals (Agarwal et al., 2021).

Scores are one array for each env, `[*batch, seeds]`. Envs may differ in their number of seeds.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata, trim_mean

Scores = Sequence[np.ndarray]

RESAMPLES, _AT_ONCE = 2_000, 100
INTERVAL = "95% stratified bootstrap interval"
# The weights of the regression by Aitchison et al. (2023).
ATARI_5 = {
    "BattleZone": 0.3820,
    "DoubleDunk": 0.0679,
    "NameThisGame": 0.3108,
    "Phoenix": 0.1241,
    "Qbert": 0.0805,
}


class Estimate(NamedTuple):
    """The ends are NaN if no env has two seeds."""

    value: Any
    low: Any
    high: Any


def mean(scores: Scores) -> np.ndarray:
    return np.mean([x.mean(-1) for x in scores], 0)


def median(scores: Scores) -> np.ndarray:
    """Of the envs' means."""
    return np.median([x.mean(-1) for x in scores], 0)


def iqm(scores: Scores) -> np.ndarray:
    """The mean of the middle half of all runs."""
    return trim_mean(np.concatenate(scores, -1), 0.25, -1)


def optimality_gap(scores: Scores) -> np.ndarray:
    """How far runs fall short of a score of 1."""
    return 1 - mean([np.minimum(x, 1) for x in scores])


def atari_5(scores: Scores) -> np.ndarray:
    """An estimate of the median over 57 games, from human-normalised scores on `ATARI_5`."""
    percents = [100 * np.maximum(x.mean(-1), 0) for x in scores]
    pairs = zip(ATARI_5.values(), percents, strict=True)
    return (10 ** np.sum([weight * np.log10(1 + x) for weight, x in pairs], 0) - 1) / 100


def profile(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold, `[*batch, thresholds]`."""
    return mean([x[..., None, :] > thresholds[:, None] for x in scores])


def improvement(scores: Scores, others: Scores) -> np.ndarray:
    """The chance that a run of the first beats one of the second on a random env. A tie is half."""

    def chance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranks = rankdata(np.concatenate([x, y], -1), axis=-1)[..., : x.shape[-1]]
        return (ranks.mean(-1) - (x.shape[-1] + 1) / 2) / y.shape[-1]

    return np.mean(list(map(chance, scores, others, strict=True)), 0)


AGGREGATES = {"IQM": iqm, "median": median, "mean": mean, "optimality gap": optimality_gap}


def estimate(statistic: Callable[..., np.ndarray], *groups: Scores) -> Estimate:
    """Each group's seeds are drawn again within each env, and the interval is of percentiles."""
    value, random = statistic(*groups), np.random.default_rng(0)
    if any(all(x.shape[-1] < 2 for x in scores) for scores in groups):
        return Estimate(value, value * np.nan, value * np.nan)
    draws = [
        statistic(*([random.choice(x, (_AT_ONCE, len(x))) for x in scores] for scores in groups))
        for _ in range(RESAMPLES // _AT_ONCE)
    ]
    return Estimate(value, *np.percentile(np.concatenate(draws), [2.5, 97.5], 0))


def mean_of_seeds(values: np.ndarray) -> Estimate:
    """The same for the mean of `[seeds, ...]` on one env, which is one product of matrices."""
    value, seeds = values.mean(0), len(values)
    if seeds < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    return Estimate(value, *np.percentile(_shares(seeds) @ values, [2.5, 97.5], 0))


@lru_cache(8)
def _shares(seeds: int) -> np.ndarray:
    return np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES) / seeds
