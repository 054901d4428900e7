"""The host's side of the training loop: its envs, its compiled program and its state."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import jax
import numpy as np

from rljax.config.resolving import Config
from rljax.datasets.dataset import Dataset
from rljax.datasets.opening import open_dataset, refusing_bad
from rljax.envs import EnvFactory
from rljax.errors import UsageError
from rljax.loop import (
    NEVER,
    Episodes,
    LoopState,
    OfflineLoop,
    TrainingLoop,
    compile_program,
    kind_for,
)
from rljax.loop.env_seeds import TRAINING, env_seeds
from rljax.loop.pacing import Pace
from rljax.loop.prefill import Prefill
from rljax.loop.probing import probe
from rljax.memory import Need, check_fits, tree_bytes, working_bytes
from rljax.replay.flat_data import places
from rljax.run.goal_check import checked_goals
from rljax.run.logs.metrics import Episode, mean
from rljax.storage import snapshot
from rljax.storage.checkpoints import Checkpoint


class Failure(NamedTuple):
    """The first number of a seed that was not finite."""

    seed: int
    step: int
    quantity: str

    def __str__(self) -> str:
        return f"seed {self.seed}: {self.quantity} was not finite at step {self.step:,}"


def dataset_of(config: Config, factory: EnvFactory) -> Dataset | None:
    if config.run.dataset is None:
        return None
    dataset = open_dataset(config.run.dataset, factory.spec)
    if getattr(config.agent, "hindsight", False) and not dataset.has_final_frames:
        raise UsageError("hindsight needs the dataset's next_observations, for its final goals.")
    return dataset


def loop_and_inputs(
    configs: Sequence[Config], factory: EnvFactory, dataset: Dataset | None
) -> tuple[TrainingLoop, tuple]:
    """For all seeds of all configs: the loop, and the arguments of its `init`."""
    first, seeds = configs[0], [seed for config in configs for seed in config.run.seeds]
    factory.check_size(len(seeds) * first.run.num_envs)
    task = first.task(factory.spec, factory.backend.slots_per_env)
    if getattr(first.agent, "hindsight", False):
        task = task._replace(goals=checked_goals(factory))
    if dataset:  # with idle rows after it, so that its last steps can be sampled at once
        spare = int(first.agent.extremes("n_step", task)[1]) - 1
        task = task._replace(data_rows=places(dataset.episode_rows, task.num_envs)[2] + spare)
    first.agent.check(task)
    values = [agent.traced_values() for agent, run in configs for _ in run.seeds]
    traced = {name: np.array([own[name] for own in values], np.float32) for name in values[0]}
    kind = OfflineLoop if first.agent.offline else TrainingLoop
    loop = kind(first.agent, task, len(seeds), first.run.diagnostics)
    return loop, (np.array(seeds, np.uint32), traced)


class Program:
    """Checks a run when created. After `start`, each `advance` trains for a moment.

    The seeds of `others`, which may differ in traced options, follow those of `config`.
    """

    state: LoopState

    def __init__(
        self,
        config: Config,
        factory: EnvFactory,
        checkpoint: Checkpoint | None = None,
        others: Sequence[Config] = (),
    ) -> None:
        self.run, self.factory, self._checkpoint = config.run, factory, checkpoint
        self.rows = checkpoint.record["summary"]["steps"] // self.run.num_envs if checkpoint else 0
        self.pace, self.compile_seconds = Pace(), 0.0
        self._dataset = dataset_of(config, factory)
        self.loop, self._inputs = loop_and_inputs([config, *others], factory, self._dataset)
        self.seeds: list[int] = self._inputs[0].tolist()
        self.agents = [agent for agent, run in (config, *others) for _ in run.seeds]
        counts = (own.run.num_seeds for own in (config, *others))
        self.runs = list(starmap(slice, pairwise(accumulate(counts, initial=0))))
        self._init = jax.jit(self.loop.init)
        self.shapes = self._init.eval_shape(*self._inputs, None)
        self._check_fits(len(self.seeds) * working_bytes(self.loop.round_program(self.shapes)))
        purpose = (TRAINING, self.rows) if self.rows else (TRAINING,)  # so that no episode repeats
        self.envs = factory.open(env_seeds(self.seeds, self.run.num_envs, *purpose))

    def start(self, weights: Any = None, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Compile, and make the first state: the checkpoint's, or a new one with any `weights`."""
        self._handle = self.envs.reset(self.rows)
        started = time.perf_counter()
        carry, run = (self.shapes, self._handle), partial(self.loop.run, self.envs)
        init = compile_program(self._init, *self._inputs, weights, kind="once")
        kind = kind_for(self.shapes.agent.weights)
        program = compile_program(run, carry, np.int32(0), kind=kind, donate=True)
        probing = self.run.diagnostics and compile_program(
            partial(probe, self.loop), self.shapes, kind="once"
        )
        meanwhile()
        self.compiled, first_state = program.result(), init.result()
        self._probe = probing.result() if probing else None
        self.compile_seconds = time.perf_counter() - started
        if analysis := self.compiled.memory_analysis():
            self._check_fits(analysis.temp_size_in_bytes)
        self.state = jax.block_until_ready(first_state(*self._inputs, weights))
        if self._checkpoint:
            self.state, self._handle = snapshot.restored(self.state, self._handle, self._checkpoint)
        elif self._dataset:
            with refusing_bad(self.run.dataset):
                self.state = Prefill(self.loop, self.factory, self._dataset)(self.state)
        self._dataset = None  # which may hold all of a file

    def _check_fits(self, working: int) -> None:
        """A short run stores less than was asked for, but a size that never fits is a mistake."""
        options, sampler, rows = self.loop.options, self.loop.agent.sampler, self.shapes.ring.rows
        stored = tree_bytes(rows) // rows.age.shape[1] * sampler.capacity
        check_fits(
            [
                Need(stored, options.sized_by, getattr(options, options.sized_by, None)),
                Need(tree_bytes(self.shapes.agent), "hidden_sizes"),
                # Before compiling, this is known only roughly.
                Need(working, "batch_size", getattr(sampler, "batch_size", None), share=0.4),
            ]
        )

    def parts(self, seeds: slice) -> Iterator[tuple[str, Any]]:
        """What a checkpoint holds of those seeds. Envs that had a fault are not worth keeping."""

        def own(x: Any) -> Any:
            each = len(x) // len(self.seeds) if x.ndim else 0
            return x[seeds.start * each : seeds.stop * each] if each and len(self.runs) > 1 else x

        saves_envs = self.envs.simulators.can_be_saved and not np.asarray(self._handle.fault).any()
        yield from snapshot.parts(
            *jax.tree.map(own, (self.state, self._handle if saves_envs else None))
        )

    def close(self) -> None:
        self.envs.close()

    def advance(self, most: int) -> Episodes:
        """Take up to `most` steps of all envs. Returns the episodes that ended, on the host."""
        with self.pace.chunk(min(most, self.loop.longest_chunk)) as length:
            carry, ended = self.compiled((self.state, self._handle), np.int32(length))
            self.state, self._handle = carry
            ended = jax.tree.map(lambda x: np.asarray(x)[:length], ended)
        self.rows += length
        return ended

    def described(self, ended: Episodes, seeds: slice) -> list[Episode]:
        """Those seeds' episodes of the last `advance`, in order, with what their envs said."""
        task, infos = self.loop.task, self.envs.simulators.infos
        ended = jax.tree.map(lambda x: x[:, seeds], ended)
        where, first_row = np.nonzero(ended.lengths), self.rows - len(ended.lengths) + 1
        columns: Any = *where, ended.returns[where], ended.lengths[where]
        return [
            Episode(
                (first_row + row) * task.row_steps,
                self.seeds[seeds.start + index],
                env // task.slots_per_env,
                total,
                length,
                *infos.take((seeds.start + index) * task.num_envs + env),
            )
            for row, index, env, total, length in zip(*(x.tolist() for x in columns), strict=True)
        ]

    def take_metrics(self) -> dict[str, np.ndarray]:
        """Each seed's sums over the rounds since the last call."""
        sums = {name: np.array(total) for name, total in self.state.metrics.items()}
        zeros, excess = (jax.tree.map(np.zeros_like, sums) for _ in range(2))
        self.state = self.state._replace(metrics=zeros, metrics_excess=excess)
        return sums

    def take_diagnostics(self) -> list[dict[str, float | None]]:
        """Each seed's as they are now, and its first values since the last call."""
        found = jax.device_get(self._probe(self.state)) if self._probe else {}
        rows = [{name: mean(x[i], 1) for name, x in found.items()} for i in range(len(self.seeds))]
        if first := self.state.first_values:
            ended = np.asarray(first.ended)
            for row, (values, returns, count) in zip(rows, ended.sum(1), strict=True):
                row |= {"first_value": mean(values, count), "first_return": mean(returns, count)}
            first = first._replace(ended=np.zeros_like(ended))
            self.state = self.state._replace(first_values=first)
        return rows

    def reward_units(self) -> np.ndarray:
        """What one of each seed's units is in the env's rewards."""
        moments = jax.device_get(self.state.moments)
        return np.broadcast_to(self.loop.normalizer.reward_unit(moments), len(self.seeds))

    def reward_ranges(self) -> np.ndarray:
        """`[seed, 2]`: the lowest and the highest that each has learned from."""
        ranges = np.asarray(self.state.reward_range)
        return np.stack([ranges[..., 0].min(1), ranges[..., 1].max(1)], 1)

    def raise_error(self) -> None:
        self.envs.raise_error(self._handle)
        if goals := self.loop.task.goals:
            goals.raise_error()

    def weights(self) -> Any:
        """A copy of every seed's weights, which outlives the next donation."""
        return jax.tree.map(np.array, self.state.weights)

    def failures(self, seeds: slice | None = None) -> list[Failure]:
        names = list(self.state.failed_at)
        steps = np.stack([np.asarray(step) for step in self.state.failed_at.values()], 1)
        steps, numbers, failures = steps[seeds or slice(None)], self.seeds[seeds or slice(None)], []
        for index in np.flatnonzero((steps != NEVER).any(1)):
            pairs = zip(steps[index].tolist(), names, strict=True)
            failures.append(Failure(numbers[index], *min(p for p in pairs if p[0] != NEVER)))
        return failures

    @property
    def steps(self) -> int:
        return self.rows * self.run.num_envs

    @property
    def rounds(self) -> int:
        return int(self.state.rounds)

    @property
    def updates(self) -> int:
        return self.rounds * self.loop.agent.sampler.cadence.updates
