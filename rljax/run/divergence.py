"""Noticing values that no sum of the run's rewards could reach."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rljax.agents import AGENTS, AgentOptions, Task

# Sound runs overestimate too, so a value may pass its bound by this share of the whole range.
_MARGIN = 0.5
_MARGIN_OF_OWN_LOSS = 100.0  # which may pay bonuses of its own
_NOISE = 1.0  # of a network that has seen no reward


class Divergence:
    """Judges each seed by its latest logged `value`, so one that has come back is sound."""

    def __init__(self, agents: Sequence[AgentOptions], task: Task, record: dict[str, Any]) -> None:
        """`agents` has an entry for each seed, and `record` is a checkpoint's, or empty."""
        self._agents, self._task = agents, task
        self._gammas = [agent.extremes("gamma", task)[1] for agent in agents]
        self._found: dict[int, dict[str, Any]] = {}
        if summary := record.get("summary"):
            self._found = {summary["seeds"].index(x["seed"]): x for x in summary["diverged"]}
        # Values that were learned elsewhere take a while to fit these rewards.
        self.inherited = record.get("inherited_values") or [None if task.warm else 0] * len(agents)

    def judge(
        self, rows: Sequence[dict[str, Any]], reward_ranges: np.ndarray, units: np.ndarray
    ) -> None:
        """`reward_ranges` are `[seed, 2]`: the lowest and highest yet, and 0 between them.

        An agent's noise and bonuses are in its own `units`, `[seed]`.
        """
        for index, (agent, row) in enumerate(zip(self._agents, rows, strict=True)):
            if (value := row.get("value")) is None:
                continue
            if self.inherited[index] is None:
                self.inherited[index] = abs(value)
            gamma = self._gammas[index]
            horizon = 1 / (1 - gamma) if gamma < 1 else row["step"]
            low, high = (horizon * float(reward) for reward in reward_ranges[index])
            built_in = type(agent) in AGENTS.values() and not (agent.loss or agent.transforms)
            unit, margin = float(units[index]) or 1, _MARGIN if built_in else _MARGIN_OF_OWN_LOSS
            margin *= high - low + 2 * _NOISE * unit
            own = row | {"temperature": (row.get("temperature") or 0) / unit}
            margin += unit * agent.unearned_value(self._task, horizon, own)
            margin += 2 * self.inherited[index]
            self._found.pop(index, None)
            if not low - margin <= value <= high + margin:
                about = {name: row[name] for name in ("seed", "step", "value")}
                self._found[index] = about | {"low": low, "high": high}

    def of(self, seeds: slice) -> list[dict[str, Any]]:
        return [self._found[i] for i in range(len(self._agents))[seeds] if i in self._found]
