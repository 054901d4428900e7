"""A run's result, in memory or read back from its folder."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
from pydantic import Field

from rljax.agents import AgentOptions
from rljax.envs import EnvSpec, Perception, Source
from rljax.errors import UsageError
from rljax.loop import Actor, weight_shapes
from rljax.options import Count, Options, SmallCount, Whole
from rljax.run.config import Config, agent_named, check_same_spaces
from rljax.run.env_seeds import EVALUATION, env_seeds
from rljax.run.evaluation import Evaluation, Evaluator
from rljax.run.files import Journal, refusing_unwritable, user_path
from rljax.run.folder import RunFolder
from rljax.run.policy import Policy, perceiver
from rljax.run.policy_file import Programs, spec_from_data
from rljax.run.run_options import RunOptions
from rljax.run.signals import deferred_signals
from rljax.run.trees import filled, fitted, named
from rljax.run.video import play, write_video

Which = Literal["last", "best"]


class _EvaluateArguments(Options):
    episodes: Annotated[Count, Field(le=100_000)]
    max_steps: Count
    num_envs: SmallCount | None
    seed: Whole


@dataclass(frozen=True)
class Run:
    config: dict[str, Any] = field(repr=False)  # as in config.yaml
    spec: EnvSpec = field(repr=False)
    weights: dict[str, Any] = field(repr=False)  # the last; each array has a leading axis of seeds
    best_weights: dict[str, Any] = field(repr=False)
    metrics: list[dict[str, Any]] = field(repr=False)  # the rows of metrics.jsonl
    episodes: list[dict[str, Any]] = field(repr=False)  # and of episodes.jsonl
    summary: dict[str, Any]
    path: Path | None
    parts: dict[str, Any] = field(repr=False)  # objects to use in place of what `config` names

    @property
    def params(self) -> Any:
        return self.weights["params"]

    def evaluate(
        self,
        episodes: int = 100,
        *,
        which: Which = "last",
        max_steps: int | None = None,
        num_envs: int | None = None,
        seed: int = 0,
    ) -> Evaluation:
        """Play `episodes` greedily with each seed's agent, on `num_envs` fresh envs per seed.

        Episodes are cut off after `max_steps`, by default the run's `eval_max_steps`. The same
        `seed` plays the same episodes.
        """
        given = self._arguments(episodes, max_steps, num_envs, seed)
        weights, (_, actor) = self.chosen(which), self._functions
        evaluator = Evaluator(
            self._run.seeds, self._source(), actor, self.config["gamma"], **given.given()
        )
        with deferred_signals() as interruptions, closing(evaluator):
            evaluation = evaluator(weights, interruptions)
        if evaluation is None:
            raise KeyboardInterrupt
        return evaluation

    def video(
        self,
        path: str | PathLike[str],
        index: int = 0,
        which: Which = "last",
        *,
        max_steps: int | None = None,
        seed: int = 0,
    ) -> None:
        """Film one greedy episode of the seed at position `index`, as MP4."""
        given, source = self._arguments(1, max_steps, None, seed), self._source()
        weights = self.chosen(which, index)
        seeds = env_seeds([self._run.seeds[index]], source.recipe.size or 1, EVALUATION, given.seed)
        with closing(source.open(seeds, given.max_steps, render=True)) as envs:
            moments = play(envs, self._functions[1], weights)
            if not write_video(user_path(path), moments):
                raise UsageError(f"{self.spec.name} draws nothing, and shows no pictures to film.")

    def policy(self, index: int = 0, which: Which = "last") -> Policy:
        """The greedy policy of the seed at position `index`, with its `last` or `best` weights."""
        return Policy(self.spec, self.chosen(which, index), *self._functions)

    def export(self, path: str | PathLike[str], index: int = 0, which: Which = "last") -> None:
        """Write that policy as one file for `load_policy`, made afresh if its parts import."""
        weights = self.chosen(which, index)
        try:
            programs = Programs.of(self.spec, weights, *self._rebuilt())
        except UsageError:
            if self._stored is None:
                raise
            programs = self._stored
        with refusing_unwritable(path):
            programs.write(user_path(path), weights)

    def chosen(self, which: Which, index: int | None = None) -> Any:
        """The `last` or `best` weights, of all seeds or of the one at `index`."""
        if which not in ("last", "best"):
            raise UsageError(f"Bad which {which!r}: should be 'last' or 'best'.")
        weights, seeds = self.weights if which == "last" else self.best_weights, self._run.num_seeds
        if index is not None and not -seeds <= index < seeds:
            raise UsageError(f"Bad index {index}: this run's seeds are at 0 to {seeds - 1}.")
        return weights if index is None else jax.tree.map(lambda x: x[index], weights)

    @cached_property
    def _run(self) -> RunOptions:
        values = self.config | self.parts
        return RunOptions(
            **{name: values[name] for name in values if name in RunOptions.model_fields}
        )

    @cached_property
    def _stored(self) -> Programs | None:
        with suppress(UsageError):
            return None if self.path is None else Programs.read(RunFolder(self.path).policy)[0]
        return None

    @cached_property
    def _functions(self) -> tuple[Callable, Actor]:
        """The stored export stands in for a user's own parts, which then need no importing."""
        names = "agent", "network", "observation_function"
        custom = any(":" in str(self.config.get(x)) and x not in self.parts for x in names)
        if custom and self._stored:
            return self._stored.perceive, self._stored.actor
        return self._rebuilt()

    def _rebuilt(self) -> tuple[Callable, Actor]:
        """From the settings without the loss and the optimiser, which acting need not import."""
        values = self.config | self.parts
        agent = values["agent"]
        kind = type(agent) if isinstance(agent, AgentOptions) else agent_named(agent)
        names = {*kind.model_fields, *RunOptions.model_fields} - {"loss", "optimizer"}
        config = Config.exactly(kind, {name: values[name] for name in values if name in names})
        task = config.task(self.spec)
        actor, like = Actor.of(config.agent, task), weight_shapes(config.agent, task)
        fitted(like, self.weights, "What this run learned")
        rebuilt = Actor(
            actor.memory_size, lambda x, *rest: actor.act(filled(like, named(x)), *rest)
        )
        return perceiver(Perception(config.run, self.spec)), rebuilt

    def _source(self) -> Source:
        source = Source(self._run)
        check_same_spaces(source.spec, self.spec)
        return source

    def _arguments(
        self, episodes: int, max_steps: Any, num_envs: Any, seed: int
    ) -> _EvaluateArguments:
        cap = self._run.eval_max_steps if max_steps is None else max_steps
        return _EvaluateArguments(episodes=episodes, max_steps=cap, num_envs=num_envs, seed=seed)


def load(
    path: str | PathLike[str],
    *,
    agent: AgentOptions | None = None,
    network: Any = None,
    env: Any = None,
    observation_function: Any = None,
) -> Run:
    """Read a run as its newest checkpoint has it. This imports nothing that its config names.

    `evaluate` imports the env and the observation function. Pass here any part that has no
    importable name. Of `agent`, only the class is used.
    """
    folder = RunFolder(path)
    checkpoint = folder.checkpoints.newest("weights/")
    if checkpoint is None:
        folder.read_config()
        raise UsageError(f"{folder.path} has no checkpoint yet.")
    record, weights = checkpoint.record, checkpoint.read("weights")
    given = {
        "agent": agent,
        "network": network,
        "env": env,
        "observation_function": observation_function,
    }
    return Run(
        record["config"],
        spec_from_data(record["spec"]),
        weights["last"],
        weights["best"],
        Journal(folder.metrics, record["metrics_bytes"]).read(),
        Journal(folder.episodes, record["episodes_bytes"]).read(),
        record["summary"],
        folder.path,
        {name: part for name, part in given.items() if part is not None},
    )
