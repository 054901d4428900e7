"""The one training loop: receive, act, send, then store and learn while the envs step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Jaxpr

from rljax.agents import Agent, AgentOptions, Choice, Hyper, Observed, State, Task
from rljax.envs import Envs, Handle, TimeStep
from rljax.learning import reward_units
from rljax.learning.normalizer import Normalizer, Statistics
from rljax.learning.options.schedules import restarts
from rljax.learning.resets import reset
from rljax.learning.state import Report
from rljax.loop import rounds, sums
from rljax.loop.episodes import Episodes, Running
from rljax.loop.first_values import FirstValues
from rljax.loop.rounds import Learner
from rljax.loop.seeds import by_seed, observe, send
from rljax.replay import FrameStack, Plan, Ring, Row

NEVER = -1
_INIT, _ACT, _LEARN, _RESET = range(4)


class LoopState(NamedTuple):
    """All of a run but its envs. Arrays have a leading seed axis, except for the counters.

    Counters are shared so that tests of them stay real branches: under `vmap` both sides run.
    """

    agent: State
    sampler: Any  # its own state, such as priorities
    plan: Plan | None  # of a rollout whose updates are spread over several rounds
    carry: Array  # [env, size]: what each env's last choice passed on
    moments: Statistics  # of the observations and returns that are normalised
    traced: dict[str, Array]  # the options that may differ between seeds
    key: Array  # never advanced: each use folds in its purpose and a counter
    ring: Ring  # its `count` is the counter of steps, after a dataset's rows
    stacks: FrameStack
    episodes: Running
    reward_range: Array  # [env, 2]: the lowest and the highest reward that it learned from, or 0
    reward_sums: Array | None  # [env]: discounted, if the rewards' unit is taken from them
    first_values: FirstValues | None  # if they are logged
    metrics: dict[str, Array]  # summed over rounds; the host resets them when it logs
    metrics_excess: dict[str, Array]  # of rounding, in those sums
    failed_at: dict[str, Array]  # the first step at which each quantity was not finite, or NEVER
    rounds: Array  # counter
    credit: Array  # counter: the fraction of a round that is owed, over the rate's denominator

    @property
    def weights(self) -> dict[str, Any]:
        """What an `Actor` needs."""
        return self.agent.weights | {"moments": self.moments}


@dataclass(frozen=True)
class TrainingLoop:
    """Trains `seeds` agents on `envs`, which holds `task.num_envs` for each."""

    options: AgentOptions
    task: Task
    seeds: int
    diagnostics: bool = True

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
        agent, capacity = self.agent, self.task.ring_rows(self.agent.sampler.capacity)

        def one_seed(seed: Array, traced: dict[str, Array], weights: Any) -> LoopState:
            key, hyper = jax.random.key(seed), self.hyper(traced, zero, zero)
            state = agent.init(weights, hyper, jax.random.fold_in(key, _INIT))
            moments = self.normalizer.init() if weights is None else weights["moments"]
            stacks = FrameStack.empty(spec.frames(envs), spec.stack)
            flags, rewards = jnp.zeros(envs, bool), jnp.zeros(envs, jnp.float32)
            carry = jnp.zeros((envs, agent.carry_size), jnp.float32)

            # What the agent stores, plans and logs shows only when it is traced.
            observed = Observed(self.normalizer(moments, stacks.frames), flags, carry)
            choice = jax.eval_shape(lambda: agent.act(state.params, observed, hyper, key))
            row = Row(stacks.newest, stacks.age, rewards, flags, choice.action, choice.extras)
            ring = Ring.empty(row, capacity, spec.stack)
            learner = Learner(state, agent.sampler.init(ring))
            learned, report = self._round.eval_shape(learner, traced, key, moments, ring, zero)
            if self.options.reset_every:
                jax.eval_shape(lambda: reset(agent, state, self.options.reset_layers, hyper, key))
            metrics = {name: jnp.zeros((), jnp.float32) for name in report.vital | report.metrics}
            logs_values = self.diagnostics and choice.value is not None
            reward_range = jnp.zeros((envs, 2), jnp.float32)
            if goals := self.task.goals:  # hindsight pays for goals that the env never has
                reward_range = widened(reward_range, rewards + goals.best)
                moments = self.normalizer.allowing_for(moments, goals.best, hyper.gamma)
            return LoopState(
                agent=state,
                sampler=learner.sampler,
                plan=jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), learned.plan),
                carry=carry,
                moments=moments,
                traced=traced,
                key=key,
                ring=ring,
                stacks=stacks,
                episodes=Running.zeros(envs),
                reward_range=reward_range,
                reward_sums=rewards if self.normalizer.scales_rewards else None,
                first_values=FirstValues.zeros(envs) if logs_values else None,
                metrics=metrics,
                metrics_excess=metrics,
                failed_at=dict.fromkeys(("action", *report.vital), zero + NEVER),
                rounds=zero,
                credit=zero,
            )

        state = jax.vmap(one_seed)(seeds, traced, weights)
        return state._replace(ring=replace(state.ring, count=zero), rounds=zero, credit=zero)

    def run(
        self, envs: Envs, carry: tuple[LoopState, Handle], length: Array
    ) -> tuple[tuple[LoopState, Handle], Episodes]:
        """Take `length` steps. Also returns the episodes that ended, `[step, seed, env]`."""

        def step(index: Array, both: tuple) -> tuple:
            (state, handle), record = both
            state = self.reset(state)  # only now, so that the last step's evaluation saw it trained
            handle, stacks, timestep, score = observe(envs, handle, state.stacks)
            acted_on = by_seed(~handle.done, self.seeds)
            state, choice = self.act(self.noted(state._replace(stacks=stacks), timestep, acted_on))
            action, extras = choice.action, choice.extras
            # `send` returns at once. The barrier puts learning after it, so that the two overlap.
            handle, agent = lax.optimization_barrier((send(envs, handle, action), state.agent))
            frame, reward, terminated, _, first = timestep
            ring = state.ring
            add = jax.vmap(Ring.add, (ring_axes(ring), 0), ring_axes(ring))
            ring = add(ring, Row(frame, stacks.age, reward, terminated, action, extras))
            episodes, ended = state.episodes.advance(score, first)
            record = jax.tree.map(lambda all, new: all.at[index].set(new), record, ended)
            sampler = jax.vmap(self.agent.sampler.stored, (0, ring_axes(ring)))(state.sampler, ring)
            state = self._with_first_values(state, timestep, choice.value)
            state = state._replace(agent=agent, sampler=sampler, ring=ring, episodes=episodes)
            return (self.learn(state), handle), record

        record = Episodes.zeros(self.longest_chunk, self.seeds, self.task.num_envs)
        return lax.fori_loop(0, length, step, (carry, record))

    def noted(self, state: LoopState, timestep: TimeStep, acted_on: Array) -> LoopState:
        """With a step added to the statistics, which a failed seed keeps with its weights."""
        sound = _is_sound(state.failed_at)[:, None]
        acted_on &= sound
        moments = jax.vmap(self.normalizer.updated)(state.moments, timestep.observation, acted_on)
        sums, (_, reward, terminated, *_) = state.reward_sums, timestep
        if sums is not None:
            moments["returns"], sums = jax.vmap(reward_units.updated)(
                moments["returns"], sums * sound, reward * sound, terminated, self._gammas(state)
            )
        reward_range = widened(state.reward_range, reward)
        return state._replace(moments=moments, reward_sums=sums, reward_range=reward_range)

    def act(self, state: LoopState) -> tuple[LoopState, Choice]:
        """Choose every env's action for the frames in `state.stacks`."""
        row = state.ring.count

        def one_seed(
            params: Any, carry: Any, traced: Any, key: Any, moments: Any, stacks: Any
        ) -> Any:
            observed = Observed(self.normalizer(moments, stacks.frames), stacks.age == 0, carry)
            hyper = self.hyper(traced, row, state.rounds)
            return self.agent.act(params, observed, hyper, _key(key, _ACT, row))

        choice = jax.vmap(one_seed)(
            state.agent.params, state.carry, state.traced, state.key, state.moments, state.stacks
        )
        state = state._replace(
            carry=state.carry if choice.carry is None else choice.carry,
            failed_at=self._flag(
                state.failed_at, {"action": choice.action}, self._step(row, state.rounds)
            ),
        )
        return state, choice._replace(action=jnp.nan_to_num(choice.action))

    def learn(self, state: LoopState) -> LoopState:
        """Run the rounds that the newest row has made due, which may be none."""
        ring, (start, rate, _) = state.ring, self.agent.sampler.cadence
        credit = state.credit + jnp.where(ring.count > start, rate.numerator, 0)
        due, credit = jnp.divmod(credit, rate.denominator)
        all_seeds = jax.vmap(self._round, (0, 0, 0, 0, ring_axes(ring), None))

        def one_round(round: Array, carried: tuple) -> tuple:
            before, totals, excess, failed_at = carried
            learner, report = all_seeds(before, state.traced, state.key, state.moments, ring, round)
            failed_at = self._flag(failed_at, report.vital, self._step(ring.count, round))
            agent = jax.vmap(_with_weights_kept)(_is_sound(failed_at), learner.agent, before.agent)
            totals, excess = dict(totals), dict(excess)
            for name, value in (report.vital | report.metrics).items():
                totals[name], excess[name] = sums.add(totals[name], excess[name], value)
            return learner._replace(agent=agent), totals, excess, failed_at

        # The ring is read but not carried, so XLA has no reason to copy it.
        learner, done = Learner(state.agent, state.sampler, state.plan), state.rounds + due
        carried = learner, state.metrics, state.metrics_excess, state.failed_at
        learner, metrics, excess, failed_at = lax.fori_loop(state.rounds, done, one_round, carried)
        state = state._replace(**learner._asdict(), metrics=metrics, metrics_excess=excess)
        return state._replace(failed_at=failed_at, rounds=done, credit=credit)

    def reset(self, state: LoopState) -> LoopState:
        """Reset layers, if the newest row has made that due and there is something to forget."""
        period, rows = self.options.reset_every, state.ring.count
        if period is None:
            return state
        before, now = (
            restarts(self._step(x, state.rounds), period, self.task.total_steps)
            for x in (rows - 1, rows)
        )

        def one_seed(agent: State, traced: Any, key: Array, sound: Array) -> State:
            hyper, layers = self.hyper(traced, rows, state.rounds), self.options.reset_layers
            fresh = reset(self.agent, agent, layers, hyper, _key(key, _RESET, now))
            return _with_weights_kept(sound, fresh, agent)

        def all_seeds(_: Array, agent: State) -> State:
            return jax.vmap(one_seed)(agent, state.traced, state.key, _is_sound(state.failed_at))

        due = jnp.int32((now > before) & (state.rounds > 0))
        return state._replace(agent=lax.fori_loop(0, due, all_seeds, state.agent))

    def round_program(self, shapes: LoopState) -> Jaxpr:
        """One seed's round of learning, as it was traced for the `shapes` that `init` gave."""
        learner, ring = Learner(shapes.agent, shapes.sampler), shapes.ring
        *arguments, rows = jax.tree.map(
            lambda x: x.update(shape=x.shape[1:]),
            (learner, shapes.traced, shapes.key, shapes.moments, ring.rows),
        )
        return self._round.trace(*arguments, replace(ring, rows=rows), shapes.rounds).jaxpr

    @cached_property
    def _round(self) -> Any:
        """`init` traces it to find its shapes, and `jit` keeps that trace for `learn`."""
        return jax.jit(self._one_round, inline=True)

    def _one_round(
        self, learner: Learner, traced: Any, key: Array, moments: Any, ring: Ring, round: Array
    ) -> tuple[Learner, Report]:
        """Of one seed. Options that follow a schedule are logged."""
        hyper, key = self.hyper(traced, ring.count, round), _key(key, _LEARN, round)
        ring, unit = self.normalizer.view(moments, ring), self.normalizer.reward_unit(moments)
        learner, report = rounds.learn(self.agent, learner, ring, hyper, key)
        scheduled = {name: jnp.float32(hyper.values[name]) for name in self.options.schedules()}
        vital, metrics, *_ = report.join(Report(metrics=scheduled))
        metrics = reward_units.reported(metrics, unit, ("value", "temperature")) | scheduled
        if self.diagnostics:
            own = reward_units.reported(report.diagnostics, unit, ("largest_value", "td_error"))
            metrics = {name: x for name, x in own.items() if name not in vital} | metrics
        return learner, Report(vital, metrics)

    def _with_first_values(self, state: LoopState, timestep: TimeStep, value: Any) -> LoopState:
        if state.first_values is None:
            return state
        value = jax.vmap(lambda x, moments: x * self.normalizer.reward_unit(moments))(
            value, state.moments
        )
        advance, gammas = jax.vmap(FirstValues.advance), self._gammas(state)
        return state._replace(first_values=advance(state.first_values, timestep, value, gammas))

    def _gammas(self, state: LoopState) -> Array:
        def one_seed(traced: Any) -> Any:
            return self.hyper(traced, state.ring.count, state.rounds).gamma

        return jax.vmap(one_seed, axis_size=self.seeds)(state.traced)

    def hyper(self, traced: dict[str, Array], rows: Array, round: Array) -> Hyper:
        return self.options.hyper(self.task, self._step(rows, round), round, traced)

    def _step(self, rows: Array, round: Array) -> Array:
        """The run's step, when the ring has had so many rows."""
        return jnp.maximum(rows - self.task.data_rows, 0) * self.task.row_steps

    def _flag(self, failed_at: dict, quantities: dict, step: Array) -> dict[str, Array]:
        def flag(name: str) -> Array:
            finite = jnp.isfinite(quantities[name]).reshape(self.seeds, -1).all(1)
            return jnp.where(finite | (failed_at[name] != NEVER), failed_at[name], step)

        return failed_at | {name: flag(name) for name in quantities}


def widened(reward_range: Array, reward: Array) -> Array:
    """`[..., 2]`, so that it holds `reward`, `[...]`."""
    is_lowest = jnp.broadcast_to(jnp.array([True, False]), reward_range.shape)
    reward = reward[..., None]
    return jnp.where(
        is_lowest, jnp.minimum(reward_range, reward), jnp.maximum(reward_range, reward)
    )


def _is_sound(failed_at: dict[str, Array]) -> Array:
    return (jnp.stack(list(failed_at.values())) == NEVER).all(0)


def _with_weights_kept(sound: Array, new: State, old: State) -> State:
    """The `new` state, but a seed that has failed keeps the last weights from before that."""
    params, terms = jax.tree.map(
        lambda new, old: jnp.where(sound, new, old),
        (new.params, new.terms),
        (old.params, old.terms),
    )
    return new._replace(params=params, terms=terms)


def _key(key: Array, purpose: int, counter: Array) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, purpose), counter)


def ring_axes(ring: Ring) -> Ring:
    """For `vmap`: each seed has its own rows, and all share the count."""
    axes: Any = {"rows": 0, "count": None}
    return replace(ring, **axes)
