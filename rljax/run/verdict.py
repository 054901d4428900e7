"""Noticing a run that ends no better than random play, and what its diagnostics point to."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rljax.agents import AgentOptions

_STANDARD_ERRORS = 1.645  # by which a policy that plays at random is ahead one time in twenty
_FEW_UPDATES = 200
_USUAL_REWARDS = 0.01, 100.0  # magnitudes at which an agent copes without `normalize_rewards`
# A diagnostic, the range in which it is unremarkable, and what to make of it outside that.
_SIGNS = [
    ("dormant", 0, 0.8, "most units are silent; lower learning_rate, or turn layer_norm on"),
    ("actor_dormant", 0, 0.8, "most of the actor's units are silent; lower learning_rate"),
    ("saturated", 0, 0.8, "actions are stuck at their bounds; lower learning_rate"),
    ("epsilon", 0, 0.5, "it was still acting mostly at random; lower epsilon_steps"),
    ("clip_fraction", 0, 0.4, "updates go too far; set target_kl, or lower learning_rate"),
    ("explained_variance", 0.05, 1, "its values predict next to nothing of the returns"),
]


def beats_random(returns: np.ndarray, at_random: np.ndarray) -> bool:
    """Whether the first episodes' mean return is ahead by more than chance would explain."""
    error = math.sqrt(sum(x.astype(float).var() / max(1, x.size - 1) for x in (returns, at_random)))
    return bool(returns.mean() - at_random.mean() > _STANDARD_ERRORS * error)


def signs(
    agent: AgentOptions, rows: Sequence[Mapping[str, Any]], rewards: tuple[float, float]
) -> list[str]:
    """From one seed's logged `rows`, and the lowest and highest of its `rewards` and 0."""
    latest = {name: x for row in rows for name, x in row.items() if x is not None}
    found = list(_of_experience(agent, rows, max(map(abs, rewards))))
    if latest["updates"] < _FEW_UPDATES:
        return [*found, f"it made only {latest['updates']:,} updates; raise total_steps"]
    for name, low, high, meaning in _SIGNS:
        if not low <= latest.get(name, low) <= high:
            found.append(f"{name} is {latest[name]:.2g}, so {meaning}")
    value, followed = (latest.get(name, 0) for name in ("first_value", "first_return"))
    if value - followed > max(abs(followed), rewards[1] - rewards[0]):
        found.append(
            f"first_value is {value:.3g} but first_return {followed:.3g}, so it overestimates; "
            "lower gamma or learning_rate"
        )
    return found or [
        "no diagnostic stands out; raise total_steps, and check that the observations show all "
        "that the rewards depend on"
    ]


def _of_experience(
    agent: AgentOptions, rows: Sequence[Mapping[str, Any]], largest_reward: float
) -> Iterator[str]:
    means = [row["episode_return"] for row in rows if row["episode_return"] is not None]
    low, high = _USUAL_REWARDS
    if largest_reward == 0:
        yield "it never got a reward; explore more, or pay for progress"
    elif len(means) > 1 and min(means) == max(means):
        yield "all training episodes had the same return; explore more, or pay for progress"
    elif agent.has_network and not (agent.normalize_rewards or low <= largest_reward <= high):
        yield f"its largest reward was {largest_reward:.3g}; turn normalize_rewards on"
    if not (means or agent.offline):
        yield "no training episode ended; raise total_steps, or set max_episode_steps"
