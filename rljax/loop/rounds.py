"""One round of one seed's learning: choose, prepare, update on each batch, finish, and score."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array, lax

from rljax.hyper import Hyper
from rljax.learning.agent import Agent
from rljax.learning.state import Report, State
from rljax.replay import Plan, Ring


class Learner(NamedTuple):
    """What a round changes."""

    agent: State
    sampler: Any  # its own state, such as priorities
    plan: Plan | None = None  # kept only if it serves several rounds


def learn(
    agent: Agent, learner: Learner, ring: Ring, hyper: Hyper, key: PRNGKey
) -> tuple[Learner, Report]:
    """The report has the means over the round's updates."""
    sampler, updates = agent.sampler, agent.sampler.cadence.updates
    keys = jax.random.split(key, 5 + 2 * updates)
    choose_key, prepare_keys, finish_key, bonus_key = keys[0], keys[1:3], keys[-2], keys[-1]
    update_keys, read_keys = keys[3:-2:2], keys[4:-2:2]

    def planned() -> tuple[State, Plan]:
        state = learner.agent
        bonus = agent.model.bonus(state, ring, hyper, bonus_key) if state.terms else None
        experience, chosen = sampler.choose(learner.sampler, ring, bonus, hyper, choose_key)
        state, prepared = agent.prepare(state, experience, hyper, prepare_keys)
        return state, Plan(chosen, prepared)

    if learner.plan is None:
        state, plan = planned()
    else:
        is_due = hyper.round % sampler.rounds_per_plan == 0
        state, plan = lax.cond(is_due, planned, lambda: (learner.agent, learner.plan))

    def update(state: State, own: tuple[Array, PRNGKey, PRNGKey]) -> tuple[State, Report]:
        index, read_key, update_key = own
        batch, prepared = sampler.read(ring, plan, index, hyper, read_key)
        return agent.update(state, batch, prepared, hyper, update_key)

    state, reports = lax.scan(update, state, (jnp.arange(updates), read_keys, update_keys))
    report = jax.tree.map(jnp.mean, reports._replace(priority=None))
    if type(agent).finish is not Agent.finish:  # or else reading the batch would only slow tracing
        batch, prepared = sampler.read(ring, plan, updates - 1, hyper, read_keys[-1])
        state, last = agent.finish(state, batch, prepared, hyper, finish_key)
        report = report.join(last)

    scored = sampler.scored(learner.sampler, ring, plan, reports.priority, hyper)
    return Learner(state, scored, plan if sampler.rounds_per_plan > 1 else None), report
