"""A run's result, in memory or read back from its folder."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
from pydantic import Field

from rljax.agents import AgentOptions
from rljax.config.resolving import check_same_spaces
from rljax.config.run_options import RunOptions
from rljax.datasets.minari_files import write_minari
from rljax.envs import EnvFactory, EnvSpec
from rljax.errors import UsageError
from rljax.files import refusing_unwritable, user_path
from rljax.loop.env_seeds import COLLECTING, EVALUATION, SAMPLING, env_seeds
from rljax.options import Count, Options, SmallCount, Whole
from rljax.policy.evaluation import Evaluation, Evaluator
from rljax.policy.exporter import Exporter
from rljax.policy.policy import Policy
from rljax.policy.policy_file import Functions, PolicyFile, own_parts, rebuilt, spec_from_data
from rljax.policy.stablehlo import Programs
from rljax.policy.video import play, write_video
from rljax.run.collecting import write_replay
from rljax.run.signals import deferred_signals
from rljax.storage.folder import RunFolder
from rljax.storage.identity import identified, parts_of_env, read_digests
from rljax.storage.status import status

Which = Literal["last", "best"]


class _EvaluateArguments(Options):
    episodes: Annotated[Count, Field(le=100_000)]
    max_steps: Count
    num_envs: SmallCount | None
    seed: Whole
    greedy: bool


@dataclass(frozen=True)
class Run:
    """A trained run, as `train`, `resume` and `load` return it.

    Attributes:
        config: Its settings, as in `config.yaml`.
        spec: The env's frames and actions.
        weights: The last weights. Each array has a leading axis of seeds.
        best_weights: The same for each seed's weights with the highest score.
        metrics: The rows of `metrics.jsonl`.
        episodes: The rows of `episodes.jsonl`.
        summary: Its outcome, as in `summary.json`.
        path: Its folder, or None if it has none.
        parts: Objects to use in place of what `config` names.
    """

    config: dict[str, Any] = field(repr=False)
    spec: EnvSpec = field(repr=False)
    weights: dict[str, Any] = field(repr=False)
    best_weights: dict[str, Any] = field(repr=False)
    metrics: list[dict[str, Any]] = field(repr=False)
    episodes: list[dict[str, Any]] = field(repr=False)
    summary: dict[str, Any]
    path: Path | None
    parts: dict[str, Any] = field(repr=False)

    @property
    def params(self) -> Any:
        """The networks' parameters among the last `weights`."""
        return self.weights["params"]

    def evaluate(
        self,
        episodes: int = 100,
        *,
        which: Which = "last",
        max_steps: int | None = None,
        num_envs: int | None = None,
        seed: int = 0,
        greedy: bool | None = None,
    ) -> Evaluation:
        """Play episodes with each seed's agent, on fresh envs.

        Args:
            episodes: The number of episodes for each seed.
            which: The `last` weights or the `best`.
            max_steps: The steps after which an episode is cut off. None is `eval_max_steps`.
            num_envs: The envs for each seed. None chooses up to 32, or takes a vector env's own.
            seed: The same one plays the same episodes.
            greedy: Whether to take the best actions, or to draw them. None is `eval_greedy`.
        """
        given = self._arguments(episodes, max_steps, num_envs, seed, greedy)
        weights, (_, actor) = self.chosen(which), self._functions
        gamma = self.summary.get("final_gamma", self.config["gamma"])
        with self._factory() as factory:
            evaluator = Evaluator(self._run.seeds, factory, actor, gamma, **given.given())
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
        greedy: bool | None = None,
    ) -> None:
        """Film one episode of one seed's agent.

        Args:
            path: The MP4 file to write.
            index: The seed's position among the run's seeds.
            which: The `last` weights or the `best`.
            max_steps: The steps after which the episode is cut off. None is `eval_max_steps`.
            seed: The same one plays the same episode.
            greedy: Whether to take the best actions, or to draw them. None is `eval_greedy`.
        """
        given, weights = (
            self._arguments(1, max_steps, None, seed, greedy),
            self.chosen(which, index),
        )
        own, actor, sampling_seed = [self._run.seeds[index]], self._functions[1], None
        if not given.greedy:
            actor.check_samples()
            (sampling_seed,) = env_seeds(own, 1, SAMPLING, given.seed)
        with self._factory() as factory:
            seeds = env_seeds(own, factory.backend.size or 1, EVALUATION, given.seed)
            with closing(factory.open(seeds, given.max_steps, render=True)) as envs:
                filmed = write_video(user_path(path), play(envs, actor, weights, sampling_seed))
        if not filmed:
            raise UsageError(f"{self.spec.name} draws nothing, and shows no pictures to film.")

    def collect(
        self,
        path: str | PathLike[str],
        episodes: int = 100,
        index: int = 0,
        which: Which = "last",
        *,
        max_steps: int | None = None,
        seed: int = 0,
        greedy: bool | None = None,
    ) -> int:
        """Play one seed's agent, and write a Minari dataset. Returns the number of its steps.

        Args:
            path: The dataset's folder, which must not exist yet.
            episodes: The number of episodes.
            index: The seed's position among the run's seeds.
            which: The `last` weights or the `best`.
            max_steps: The steps after which an episode is cut off. None is `eval_max_steps`.
            seed: The same one plays the same episodes, which are never those of an evaluation.
            greedy: Whether to take the best actions, or to draw them. None is `eval_greedy`.
        """
        given = self._arguments(episodes, max_steps, None, seed, greedy).given()
        weights = jax.tree.map(lambda x: x[None], self.chosen(which, index))
        own, actor = [self._run.seeds[index]], self._functions[1]
        about = f"Played by {self.config['agent']} on {self.spec.name}."
        with (
            self._factory() as factory,
            closing(Evaluator(own, factory, actor, 1, **given, purpose=COLLECTING)) as player,
        ):
            return write_minari(user_path(path), player.recorded(weights), self.spec, about)

    def save_replay(self, path: str | PathLike[str], index: int = 0) -> int:
        """Write one seed's replay as a Minari dataset. Returns the number of its steps.

        Args:
            path: The dataset's folder, which must not exist yet.
            index: The seed's position among the run's seeds.
        """
        self.chosen("last", index)
        if "n_step" not in self.config:
            raise UsageError(f"{self.config['agent']} keeps no replay. Collect new episodes.")
        if self.path is None:
            raise UsageError("Only a run with a folder keeps its replay. Train it with out.")
        return write_replay(user_path(path), RunFolder(self.path), self._run, self.spec, index)

    def policy(self, index: int = 0, which: Which = "last") -> Policy:
        """One seed's greedy policy.

        Args:
            index: The seed's position among the run's seeds.
            which: The `last` weights or the `best`.
        """
        return Policy(self.spec, self.chosen(which, index), *self._functions)

    def export(self, path: str | PathLike[str], index: int = 0, which: Which = "last") -> None:
        """Write one seed's policy as a file for `load_policy`, made afresh if its parts import.

        Args:
            path: The file to write.
            index: The seed's position among the run's seeds.
            which: The `last` weights or the `best`.
        """
        weights = self.chosen(which, index)
        try:
            file = Exporter(self.spec, self._rebuilt())(self.config, weights)
        except UsageError:
            if self._stored is None:
                raise
            file = PolicyFile(self.config, self.spec, weights, self._stored)
        with refusing_unwritable(path):
            file.write(user_path(path))

    def chosen(self, which: Which, index: int | None = None) -> Any:
        """The weights of all seeds, or of one.

        Args:
            which: The `last` weights or the `best`.
            index: The seed's position among the run's seeds. None keeps the axis of seeds.
        """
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
            return PolicyFile.read(RunFolder(self.path).policy).programs if self.path else None
        return None

    @cached_property
    def _functions(self) -> Functions:
        """The stored export stands in for a user's own parts, which then need no importing."""
        if set(own_parts(self.config)) - self.parts.keys() and self._stored:
            return self._stored.perceive, self._stored.actor
        return self._rebuilt()

    def _rebuilt(self) -> Functions:
        return rebuilt(self.config | self.parts, self.spec, self.weights, axes=1)

    @contextmanager
    def _factory(self) -> Iterator[EnvFactory]:
        noted = read_digests(RunFolder(self.path)) if self.path else {}
        with identified(parts_of_env(self._run)) as identity:
            for role, digest in identity.digests.items():
                if role not in self.parts and digest not in noted.get(role, [digest]):
                    message = f"The code of the {role} has changed since this run was trained."
                    warnings.warn(message, RuntimeWarning, stacklevel=4)
            factory = EnvFactory(self._run)
            check_same_spaces(factory.spec, self.spec)
            yield factory

    def _arguments(
        self, episodes: int, max_steps: Any, num_envs: Any, seed: int, greedy: bool | None
    ) -> _EvaluateArguments:
        return _EvaluateArguments(
            episodes=episodes,
            max_steps=self._run.eval_max_steps if max_steps is None else max_steps,
            num_envs=num_envs,
            seed=seed,
            greedy=self._run.eval_greedy if greedy is None else greedy,
        )


def load(
    path: str | PathLike[str],
    *,
    agent: AgentOptions | None = None,
    network: Any = None,
    critic_network: Any = None,
    env: Any = None,
    observation_function: Any = None,
) -> Run:
    """Read a run as its newest checkpoint has it. This imports nothing that its config names.

    `evaluate` imports the env and the observation function. Pass here any part that has no
    importable name.

    Args:
        path: The run's folder.
        agent: The options of your own agent. Only their class is used.
        network: The network that the run was given.
        critic_network: The critics' network that it was given.
        env: The env that it was given.
        observation_function: The observation function that it was given.
    """
    folder = RunFolder(path)
    checkpoint = folder.checkpoints.newest("weights/")
    if checkpoint is None:
        folder.read_config()
        raise UsageError(f"{folder.path} has no checkpoint yet.")
    record, weights = checkpoint.record, checkpoint.read("weights")
    rows, asked = folder.read_rows(record), record["config"]
    with suppress(UsageError):  # the checkpoint alone is enough to open a run
        asked = asked | folder.read_config()
    given = {
        "agent": agent,
        "network": network,
        "critic_network": critic_network,
        "env": env,
        "observation_function": observation_function,
    }
    return Run(
        record["config"],
        spec_from_data(record["spec"]),
        weights["last"],
        weights["best"],
        rows["metrics"],
        rows["episodes"],
        record["summary"] | {"status": status(record["summary"], asked)},
        folder.path,
        {name: part for name, part in given.items() if part is not None},
    )
