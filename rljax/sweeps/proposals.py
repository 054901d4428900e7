"""The settings that a search tries next, as Optuna proposes them."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from rljax.sweeps.points import Range, Search


class Attempt(NamedTuple):
    """Settings that were proposed, and how they did."""

    parameters: dict[str, Any]  # a number from each range, and a position in each list
    early: float | None = None  # the score when poor trials are stopped, if it got that far
    score: float | None = None  # that at the end


def proposed(
    search: Search, whole: Collection[str], past: Sequence[Attempt], count: int
) -> list[dict[str, Any]]:
    """The parameters of `count` more attempts. The ranges named in `whole` hold integers."""
    import optuna
    from optuna import distributions
    from optuna.trial import TrialState, create_trial

    def distribution(name: str, x: Any) -> distributions.BaseDistribution:
        if not isinstance(x, Range):
            return distributions.CategoricalDistribution(range(len(x)))
        if name in whole:
            return distributions.IntDistribution(int(x.low), int(x.high), x.log)
        return distributions.FloatDistribution(x.low, x.high, x.log)

    space = {name: distribution(name, x) for name, x in search.settings.items()}
    # The constant liar keeps the trials of one batch apart.
    sampler = optuna.samplers.TPESampler(seed=search.seed + len(past), constant_liar=True)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    for parameters, early, score in past:  # one that failed counts as the worst of the stopped
        study.add_trial(
            create_trial(
                state=TrialState.PRUNED if score is None else TrialState.COMPLETE,
                value=score,
                intermediate_values={} if early is None else {0: early},
                params=parameters,
                distributions=space,
            )
        )
    asked = [study.ask(space).params for _ in range(count)]
    return [{name: _rounded(x, search.settings[name]) for name, x in own.items()} for own in asked]


def _rounded(value: float, span: Any) -> float:
    """To as few digits as leave some hundreds of values in the range, for a readable name."""
    if isinstance(value, int):
        return value
    largest = max(abs(span.low), abs(span.high))
    digits = 3 + max(0, round(math.log10(largest / (span.high - span.low))))
    return min(max(float(f"{value:.{digits}g}"), span.low), span.high)
