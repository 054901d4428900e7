"""A finished run, in memory or read back from its folder."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
from pydantic import Field

from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.options import Count, Options, SmallCount, Whole
from rljax.run.checkpoints import load_weights
from rljax.run.chunks import deferred_signals
from rljax.run.config import Config, agent_named
from rljax.run.config_file import read_config
from rljax.run.evaluation import Evaluation, Evaluator
from rljax.run.folder import RunFolder
from rljax.run.policy import Policy


class _EvaluateArguments(Options):
    episodes: Annotated[Count, Field(le=100_000)]
    max_steps: Count
    num_envs: SmallCount | None
    seed: Whole


@dataclass(frozen=True)
class Run:
    config: Config = field(repr=False)
    spec: EnvSpec = field(repr=False)
    params: Any = field(repr=False)  # each array has a leading axis of seeds
    metrics: list[dict[str, Any]] = field(repr=False)  # the rows of metrics.jsonl
    summary: dict[str, Any]
    path: Path | None

    def evaluate(
        self,
        episodes: int = 100,
        *,
        max_steps: int | None = None,
        num_envs: int | None = None,
        seed: int = 0,
    ) -> Evaluation:
        """Play `episodes` greedily with each seed's agent, on `num_envs` fresh envs per seed.

        Episodes are cut off after `max_steps`, by default the run's `eval_max_steps`. The same
        `seed` plays the same episodes.
        """
        cap = self.config.run.eval_max_steps if max_steps is None else max_steps
        given = _EvaluateArguments(episodes=episodes, max_steps=cap, num_envs=num_envs, seed=seed)
        source = self.config.run.source()
        if source.spec != self.spec:
            raise UsageError(f"{self.spec.name} no longer has the spaces that this run learned on.")
        evaluator = Evaluator(self.config, source, **given.given())
        with deferred_signals() as interruptions, closing(evaluator.envs):
            evaluation = evaluator(self.params, interruptions)
        if evaluation is None:
            raise KeyboardInterrupt
        return evaluation

    def policy(self, index: int = 0, which: Literal["last"] = "last") -> Policy:
        """The greedy policy of the seed at position `index`, with its last weights."""
        seeds = self.config.run.num_seeds
        if not -seeds <= index < seeds:
            raise UsageError(f"Bad index {index}: this run's seeds are at 0 to {seeds - 1}.")
        if which != "last":
            raise UsageError(f"Bad which {which!r}: a run keeps only its 'last' weights.")
        agent = self.config.agent.build(self.config.task(self.spec))
        return Policy(agent, jax.tree.map(lambda x: x[index], self.params), self.spec)


def load(path: str | PathLike[str]) -> Run:
    """Read a run from its folder. Only `evaluate` needs the env."""
    folder = RunFolder(Path(path).expanduser())
    values = read_config(folder.config)
    config = Config.exactly(agent_named(values.pop("agent", None)), values)
    params, spec = load_weights(folder.checkpoints)
    metrics = [json.loads(line) for line in folder.metrics.read_bytes().splitlines()]
    return Run(config, spec, params, metrics, json.loads(folder.summary.read_bytes()), folder.path)
