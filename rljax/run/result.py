"""A finished run, in memory or read back from its folder."""

import json
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
from pydantic import Field

from rljax.agents import AgentOptions
from rljax.envs import EnvSpec, Perception, Source
from rljax.errors import UsageError
from rljax.loop import Actor
from rljax.options import Count, Options, SmallCount, Whole
from rljax.run.checkpoints import load_weights
from rljax.run.chunks import deferred_signals
from rljax.run.config import Config, RunOptions, agent_named
from rljax.run.config_file import read_config
from rljax.run.evaluation import Evaluation, Evaluator
from rljax.run.folder import RunFolder
from rljax.run.policy import Policy, perceiver


class _EvaluateArguments(Options):
    episodes: Annotated[Count, Field(le=100_000)]
    max_steps: Count
    num_envs: SmallCount | None
    seed: Whole


@dataclass(frozen=True)
class Run:
    config: dict[str, Any] = field(repr=False)  # as in config.yaml
    spec: EnvSpec = field(repr=False)
    weights: dict[str, Any] = field(repr=False)  # each array has a leading axis of seeds
    metrics: list[dict[str, Any]] = field(repr=False)  # the rows of metrics.jsonl
    episodes: list[dict[str, Any]] = field(repr=False)  # and of episodes.jsonl
    summary: dict[str, Any]
    path: Path | None
    parts: dict[str, Any] = field(repr=False)  # objects to use in place of what `config` names

    @property
    def params(self) -> Any:
        return self.weights["params"]

    @cached_property
    def _acting(self) -> Config:
        """The settings without the loss and the optimiser, which acting need not import."""
        values = self.config | self.parts
        agent = values["agent"]
        kind = type(agent) if isinstance(agent, AgentOptions) else agent_named(agent)
        names = {*kind.model_fields, *RunOptions.model_fields} - {"loss", "optimizer"}
        return Config.exactly(kind, {name: values[name] for name in values if name in names})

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
        cap = self._acting.run.eval_max_steps if max_steps is None else max_steps
        given = _EvaluateArguments(episodes=episodes, max_steps=cap, num_envs=num_envs, seed=seed)
        source = Source(self._acting.run)
        if replace(source.spec, name=self.spec.name) != self.spec:
            raise UsageError(f"{self.spec.name} no longer has the spaces that this run learned on.")
        evaluator = Evaluator(self._acting, source, self._actor, **given.given())
        with deferred_signals() as interruptions, closing(evaluator):
            evaluation = evaluator(self.weights, interruptions)
        if evaluation is None:
            raise KeyboardInterrupt
        return evaluation

    def policy(self, index: int = 0, which: Literal["last"] = "last") -> Policy:
        """The greedy policy of the seed at position `index`, with its last weights."""
        seeds = self._acting.run.num_seeds
        if not -seeds <= index < seeds:
            raise UsageError(f"Bad index {index}: this run's seeds are at 0 to {seeds - 1}.")
        if which != "last":
            raise UsageError(f"Bad which {which!r}: a run keeps only its 'last' weights.")
        weights = jax.tree.map(lambda x: x[index], self.weights)
        perceive = perceiver(Perception(self._acting.run, self.spec))
        return Policy(self.spec, weights, perceive, self._actor)

    @cached_property
    def _actor(self) -> Actor:
        return Actor.of(self._acting.agent, self._acting.task(self.spec))


def load(
    path: str | PathLike[str],
    *,
    agent: AgentOptions | None = None,
    network: Any = None,
    env: Any = None,
    observation_function: Any = None,
) -> Run:
    """Read a run from its folder, which imports nothing that its config names.

    `policy` imports a custom agent and network, and `evaluate` the env too. Pass here any that has
    no importable name. Of `agent`, only the class is used.
    """
    folder = RunFolder(Path(path).expanduser())
    config = read_config(folder.config)
    weights, spec = load_weights(folder.checkpoints)
    metrics, episodes = folder.read_rows(folder.metrics), folder.read_rows(folder.episodes)
    given = {
        "agent": agent,
        "network": network,
        "env": env,
        "observation_function": observation_function,
    }
    parts = {name: part for name, part in given.items() if part is not None}
    summary = json.loads(folder.summary.read_bytes())
    return Run(config, spec, weights, metrics, episodes, summary, folder.path, parts)
