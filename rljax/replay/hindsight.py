"""Hindsight experience replay (Andrychowicz et al., 2017), with its `future` strategy."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.hyper import Hyper
from rljax.replay.frames import unmasked
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring
from rljax.replay.samplers import Plan, Transitions
from rljax.replay.transitions import Transition, discounted_sum, with_stand_ins
from rljax.streams import Purpose, key_for

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


class Known(NamedTuple):
    """The sampler's state."""

    priorities: Priorities | None
    goals_can_end: Array  # whether the env says so, or an episode has terminated at its goal


@dataclass(frozen=True)
class Hindsight(Transitions):
    """Transitions of which a share take for their goal one that their episode achieved later.

    Attributes:
        goals: The env's `Goals`, which give the rewards and terminations for any goal.
    """

    goals: Any = field(default=None, kw_only=True)

    def init(self, ring: Ring) -> Known:
        return Known(super().init(ring), jnp.array(self.goals.knows_endings))

    def stored(self, state: Known, ring: Ring) -> Known:
        newest = ring.at(ring.count - 1, jnp.arange(ring.num_envs))
        ended_at_goal = newest.terminated & jnp.isclose(newest.reward, self.goals.best)
        priorities = super().stored(state.priorities, ring)
        return Known(priorities, state.goals_can_end | ended_at_goal.any())

    def scored(self, state: Known, ring: Ring, plan: Plan, priority: Array, hyper: Hyper) -> Known:
        priorities = super().scored(state.priorities, ring, plan, priority, hyper)
        return state._replace(priorities=priorities)

    def _gather(
        self, state: Known, ring: Ring, hyper: Hyper, key: PRNGKey
    ) -> tuple[Transition, ArrayLike]:
        time, env, weight = self._draw(state.priorities, ring, hyper, key)
        time, env, valid = with_stand_ins(ring, time, env, self.n_step)
        share_key, future_key = jax.random.split(key_for(Purpose.GOALS, key))
        relabelled = jax.random.bernoulli(share_key, hyper.hindsight_share, time.shape)
        last = _last_row(ring, time, env)
        future = jax.random.randint(future_key, time.shape, time + 1, last + 1)
        goal = unmasked(ring.at(future, env).frame)[ACHIEVED]

        reward, terminated, answered = self._outcomes(state, ring, time, env, goal)
        ahead = jnp.arange(len(reward))[:, None]
        to_ending = jnp.where(terminated, ahead + 1, len(reward)).min(0)
        left = jnp.where(relabelled, to_ending, len(reward)).clip(1, jnp.maximum(last - time, 1))
        steps = left.clip(max=hyper.n_step)

        def either(new: Array, old: Array) -> Array:
            return jnp.where(jnp.expand_dims(relabelled, range(1, old.ndim)), new, old)

        def with_goal(stacks: Any, _: PRNGKey) -> Any:
            return stacks | {DESIRED: either(goal[:, None], stacks[DESIRED])}

        # The goals go in before the ring's view, so that they are normalised like any other.
        weight = jnp.where(valid & answered, weight, 0)
        batch = self._at(replace(ring, view=None), time, env, weight, steps, hyper)
        batch = batch.map_observations(with_goal, key)._replace(
            reward=either(discounted_sum(reward, steps, hyper.gamma), batch.reward),
            terminated=either((terminated & (ahead < steps[None])).any(0), batch.terminated),
        )
        if later := batch.later:
            later = later._replace(
                reward=either(reward.T[:, : self.later_steps], later.reward),
                valid=later.valid & (ahead.T[:, : self.later_steps] < left[:, None]),
            )
            batch = batch._replace(later=later._replace(observation=ring.seen(later.observation)))
        now, after = map(ring.seen, (batch.observation, batch.next_observation))
        return batch._replace(observation=now, next_observation=after), steps

    def _outcomes(
        self, state: Known, ring: Ring, time: Array, env: Array, goal: Array
    ) -> tuple[Array, Array, Array]:
        """The reward and termination of each step from `time` on, `[step, batch]`, for `goal`."""
        times = time[None] + jnp.arange(max(self.n_step, self.later_steps))[:, None]
        reached = ring.at(jnp.minimum(times + 1, ring.count - 1), env[None])
        achieved = unmasked(reached.frame)[ACHIEVED]
        own = unmasked(ring.at(jnp.minimum(times, ring.count - 1), env[None]).frame)[DESIRED]
        pairs = jnp.stack([achieved, achieved]), jnp.stack([jnp.broadcast_to(goal, own.shape), own])
        (reward, _), (at_goal, at_own_goal), answered = (
            x.reshape(2, *times.shape)
            for x in self.goals(*(x.reshape(-1, *goal.shape[1:]) for x in pairs))
        )
        # An ending that the episode's own goal does not explain, such as a fall, holds for any.
        terminated = at_goal & state.goals_can_end | reached.terminated & ~at_own_goal
        return ring.in_units(reward), terminated, answered.all((0, 1))


def _last_row(ring: Ring, time: Array, env: Array) -> Array:
    """The time of the latest stored row of each episode, found by bisection."""
    began = time - ring.at(time, env).age

    def narrowed(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        inside, beyond = bounds
        middle = inside + (beyond - inside) // 2
        is_inside = middle - ring.at(middle, env).age == began
        return jnp.where(is_inside, middle, inside), jnp.where(is_inside, beyond, middle)

    bounds = time, jnp.full_like(time, ring.count)
    return lax.fori_loop(0, ring.capacity.bit_length(), narrowed, bounds)[0]
