"""The one training loop: receive, act, send, then store and learn while the envs step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import GetAttrKey, Partial

from rljax.agents import Agent, AgentOptions, Task
from rljax.envs import Envs, Handle
from rljax.learning.normalizer import Normalizer, Statistics
from rljax.loop import sums
from rljax.loop.episodes import Episodes, Running
from rljax.loop.seeds import by_seed, observe, send
from rljax.replay import FrameStack, Ring, Row

NEVER = -1
_INIT, _ACT, _LEARN = range(3)


class LoopState(NamedTuple):
    """All of a run but its envs. Arrays have a leading seed axis, except for the counters.

    Counters are shared so that tests of them stay real branches: under `vmap` both sides run.
    """

    agent: Any
    moments: Statistics  # of the observations that are normalised
    traced: dict[str, Array]  # the options that may differ between seeds
    key: Array  # never advanced: each use folds in its purpose and a counter
    ring: Ring  # its `count` is the counter of steps
    stacks: FrameStack
    episodes: Running
    reward_range: Array  # [env, 2]: the lowest and the highest reward that it learned from, or 0
    metrics: dict[str, Array]  # summed over rounds; the host resets them when it logs
    metrics_excess: dict[str, Array]  # of rounding, in those sums
    failed_at: dict[str, Array]  # the first step at which each quantity was not finite, or NEVER
    rounds: Array  # counter
    credit: Array  # counter: the fraction of a round that is owed, over the rate's denominator

    @property
    def weights(self) -> dict[str, Any]:
        """What an `Actor` needs."""
        return {"params": self.agent.params, "moments": self.moments}


@dataclass(frozen=True)
class TrainingLoop:
    """Trains `seeds` agents on `envs`, which holds `task.num_envs` for each."""

    options: AgentOptions
    task: Task
    seeds: int

    @cached_property
    def agent(self) -> Agent:
        return self.options.build(self.task)

    @cached_property
    def normalizer(self) -> Normalizer:
        return Normalizer(self.options, self.task.spec)

    @property
    def longest_chunk(self) -> int:
        """The most steps that one `run` can take, which bounds its record of episodes."""
        return max(1, min(4_096, 2**18 // (self.seeds * self.task.num_envs)))

    def init(self, seeds: Array, traced: dict[str, Array], weights: Any = None) -> LoopState:
        """The state before the first step, from each seed's number, traced options and weights."""
        spec, envs, zero = self.task.spec, self.task.num_envs, jnp.zeros((), jnp.int32)
        capacity = self.task.ring_rows(self.agent.capacity)

        def one_seed(seed: Array, traced: dict[str, Array], weights: Any) -> LoopState:
            agent, key, step = self._agent(traced), jax.random.key(seed), self._step(zero)
            state = agent.init(jax.random.fold_in(key, _INIT))
            stacks = FrameStack.empty(spec.frames(envs), spec.stack)
            moments = self.normalizer.init()
            if weights is not None:
                state, moments = _with_params(state, weights["params"]), weights["moments"]
            seen = self.normalizer(moments, stacks.frames)
            flags, rewards = jnp.zeros(envs, bool), jnp.zeros(envs, jnp.float32)
            _, action, extras = jax.eval_shape(agent.act, state, seen, flags, step, key)
            row = Row(stacks.newest, stacks.age, rewards, flags, action, extras)
            ring = Ring.empty(row, capacity, spec.stack)
            _, names = jax.eval_shape(
                agent.learn, state, self._seen(ring, moments), step, zero, key
            )
            metrics = {name: jnp.zeros((), jnp.float32) for name in names}
            failed_at = dict.fromkeys(("action", *_vital(names)), zero + NEVER)
            of_envs: Any = stacks, Running.zeros(envs), jnp.zeros((envs, 2), jnp.float32)
            of_rounds: Any = metrics, metrics, failed_at, zero, zero
            return LoopState(state, moments, traced, key, ring, *of_envs, *of_rounds)

        state = jax.vmap(one_seed)(seeds, traced, weights)
        return state._replace(ring=replace(state.ring, count=zero), rounds=zero, credit=zero)

    def run(
        self, envs: Envs, carry: tuple[LoopState, Handle], length: Array
    ) -> tuple[tuple[LoopState, Handle], Episodes]:
        """Take `length` steps. Also returns the episodes that ended, `[step, seed, env]`."""

        def step(index: Array, both: tuple) -> tuple:
            (state, handle), record = both
            handle, stacks, timestep, score = observe(envs, handle, state.stacks)
            acted_on = by_seed(~handle.done, self.seeds)
            moments = jax.vmap(self.normalizer.updated)(
                state.moments, timestep.observation, acted_on
            )
            state, action, extras = self.act(state._replace(stacks=stacks, moments=moments))
            # `send` returns at once. The barrier puts learning after it, so that the two overlap.
            handle, agent = lax.optimization_barrier((send(envs, handle, action), state.agent))
            frame, reward, terminated, _, first = timestep
            ring = state.ring
            add = jax.vmap(Ring.add, (_ring_axes(ring), 0), _ring_axes(ring))
            ring = add(ring, Row(frame, stacks.age, reward, terminated, action, extras))
            episodes, ended = state.episodes.advance(score, first)
            record = jax.tree.map(lambda all, new: all.at[index].set(new), record, ended)
            agent = jax.vmap(self.agent.stored, (0, _ring_axes(ring)))(agent, ring)
            state = state._replace(reward_range=widened(state.reward_range, reward))
            state = self.learn(state._replace(agent=agent, ring=ring, episodes=episodes))
            return (state, handle), record

        record = Episodes.zeros(self.longest_chunk, self.seeds, self.task.num_envs)
        return lax.fori_loop(0, length, step, (carry, record))

    def act(self, state: LoopState) -> tuple[LoopState, Array, Any]:
        """Choose every env's action for the frames in `state.stacks`."""
        row = state.ring.count

        def one_seed(agent: Any, traced: Any, key: Array, moments: Any, stacks: Any) -> tuple:
            key, seen = _key(key, _ACT, row), self.normalizer(moments, stacks.frames)
            return self._agent(traced).act(agent, seen, stacks.age == 0, self._step(row), key)

        agent, action, extras = jax.vmap(one_seed)(
            state.agent, state.traced, state.key, state.moments, state.stacks
        )
        failed_at = self._flag(state.failed_at, {"action": action}, row)
        return state._replace(agent=agent, failed_at=failed_at), jnp.nan_to_num(action), extras

    def learn(self, state: LoopState) -> LoopState:
        """Run the rounds that the newest row has made due, which may be none."""
        ring, (start, rate, _) = state.ring, self.agent.cadence
        credit = state.credit + jnp.where(ring.count > start, rate.numerator, 0)
        due, credit = jnp.divmod(credit, rate.denominator)

        def one_round(round: Array, learner: tuple) -> tuple:
            def one_seed(agent: Any, traced: Any, key: Array, moments: Any, ring: Ring) -> tuple:
                key, ring = _key(key, _LEARN, round), self._seen(ring, moments)
                return self._agent(traced).learn(agent, ring, self._step(ring.count), round, key)

            agent, totals, excess, failed_at = learner
            all_seeds = jax.vmap(one_seed, (0, 0, 0, 0, _ring_axes(ring)))
            learned, metrics = all_seeds(agent, state.traced, state.key, state.moments, ring)
            failed_at = self._flag(failed_at, _vital(metrics), ring.count)
            sound = (jnp.stack(list(failed_at.values())) == NEVER).all(0)
            agent = jax.vmap(_with_params_kept)(sound, learned, agent)
            totals, excess = dict(totals), dict(excess)
            for name, value in metrics.items():
                totals[name], excess[name] = sums.add(totals[name], excess[name], value)
            return agent, totals, excess, failed_at

        # The ring is read but not carried, so XLA has no reason to copy it.
        learner = state.agent, state.metrics, state.metrics_excess, state.failed_at
        rounds = state.rounds + due
        agent, metrics, excess, failed_at = lax.fori_loop(state.rounds, rounds, one_round, learner)
        state = state._replace(agent=agent, metrics=metrics, metrics_excess=excess)
        return state._replace(failed_at=failed_at, rounds=rounds, credit=credit)

    def _agent(self, traced: dict[str, Array]) -> Agent:
        return self.options.with_traced(traced).build(self.task)

    def _seen(self, ring: Ring, moments: Statistics) -> Ring:
        return replace(ring, view=Partial(self.normalizer, moments))

    def _step(self, rows: Array) -> Array:
        return rows * self.task.row_steps

    def _flag(self, failed_at: dict, quantities: dict, rows: Array) -> dict[str, Array]:
        def flag(name: str) -> Array:
            finite = jnp.isfinite(quantities[name]).reshape(self.seeds, -1).all(1)
            return jnp.where(finite | (failed_at[name] != NEVER), failed_at[name], self._step(rows))

        return failed_at | {name: flag(name) for name in quantities}


def widened(reward_range: Array, reward: Array) -> Array:
    """`[..., 2]`, so that it holds `reward`, `[...]`."""
    is_lowest = jnp.broadcast_to(jnp.array([True, False]), reward_range.shape)
    reward = reward[..., None]
    return jnp.where(
        is_lowest, jnp.minimum(reward_range, reward), jnp.maximum(reward_range, reward)
    )


def _with_params(state: Any, params: Any) -> Any:
    """A fresh `state` with other parameters wherever it holds its own, as in a target network.

    Subtrees are matched by identity before their leaves are, since two leaves may be one array.
    """
    swaps = {}

    def note(old: Any, new: Any) -> None:
        swaps[id(old)] = new
        if not isinstance(old, Array):
            jax.tree.map(note, old, new, is_leaf=lambda part: part is not old)

    note(state.params, params)
    return jax.tree.map(lambda x: swaps.get(id(x), x), state, is_leaf=lambda x: id(x) in swaps)


def _with_params_kept(sound: Array, new: Any, old: Any) -> Any:
    """The `new` state, but a seed that has failed keeps the last parameters from before that."""

    def choose(path: tuple, new: Array, old: Array) -> Array:
        return jnp.where(sound, new, old) if path[0] == GetAttrKey("params") else new

    return jax.tree.map_with_path(choose, new, old)


def _vital(metrics: dict[str, Array]) -> dict[str, Array]:
    """The metrics that fail a seed when they are not finite. The others are only logged."""
    return {name: x for name, x in metrics.items() if name.endswith(("loss", "grad_norm"))}


def _key(key: Array, purpose: int, counter: Array) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, purpose), counter)


def _ring_axes(ring: Ring) -> Ring:
    """For `vmap`: each seed has its own rows, and all share the count."""
    axes: Any = {"rows": 0, "count": None}
    return replace(ring, **axes)
