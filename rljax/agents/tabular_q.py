"""Q-learning with a table (Watkins, 1989)."""

import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.envs import DiscreteActions, EnvSpec
from rljax.envs.spec import describe, fields
from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.architecture import require_actions
from rljax.learning.families.q_values import QOptions, best_choice, explore, q_loss, td_error
from rljax.learning.objective import averaged
from rljax.learning.options.marks import Traced
from rljax.learning.state import Report, State, Task
from rljax.options import Real, Share
from rljax.replay import LatestSteps, Transition, unmasked

MAX_STATES = 100_000_000


class TabularQ(QOptions):
    """One value for each state and action, moved towards its target after every step."""

    name = "tabular-q"
    replaceable = ()
    has_network = False

    learning_rate: Traced[Share] = 0.1
    """Share of the way that a value moves towards its target."""
    initial_value: Real = 0.0
    """Of every entry. One above the real values encourages exploration."""

    def build(self, task: Task) -> TabularQAgent:
        return TabularQAgent(self, task)

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        return abs(self.initial_value)


class TabularQAgent(Agent):
    """Its `params` are the table "q", `[state, action]`."""

    sampler = LatestSteps()

    def __init__(self, options: TabularQ, task: Task) -> None:
        actions = require_actions(options, task.spec, DiscreteActions)
        self.options, self.task, self.digits = options, task, _digits(task.spec)
        self.shape = math.prod(count for _, count, _ in self.digits), actions.count
        self.carry_size = options.carry_size

    def init(self, weights: dict[str, Any] | None, hyper: Hyper, key: PRNGKey) -> State:
        if weights is not None:
            return State(weights["params"])
        return State({"q": jnp.full(self.shape, self.options.initial_value, jnp.float32)})

    def state_of(self, observation: Any) -> Array:
        """Several integers are the digits of one."""
        leaves, index = jax.tree.leaves(unmasked(observation)), 0
        for (leaf, place), count, start in self.digits:
            index = index * count + leaves[leaf].reshape(len(leaves[leaf]), -1)[:, place] - start
        return jnp.asarray(index)

    def q_values(self, params: Any, observation: Any) -> Array:
        return jnp.asarray(params["q"])[self.state_of(observation)]

    def greedy(self, params: Any, observed: Observed) -> Choice:
        return best_choice(self.q_values(params, observed.observation), observed.observation)

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        q = self.q_values(params, observed.observation)
        return explore(self.options, q, observed, hyper, key)

    def update(
        self, state: State, batch: Transition, prepared: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        q = self.q_values(state.params, batch.observation)
        error = td_error(q, self.q_values(state.params, batch.next_observation), batch)
        # Envs that share an entry move it once, by their mean error, or it would overshoot.
        table, entry = state.params["q"], (self.state_of(batch.observation), batch.action)
        visits = jnp.zeros_like(table).at[entry].add(batch.weight)[entry]
        rate = self.options.rate(self.task, hyper)
        table = table.at[entry].add(rate * batch.weight * error / jnp.maximum(visits, 1))
        loss, logged = averaged(q_loss(losses.l2_loss(error), q, error, batch), batch.weight)
        return State({"q": table}), logged._replace(vital={"loss": loss})


def _digits(spec: EnvSpec) -> list[tuple[tuple[int, int], int, int]]:
    """Each observed integer's leaf and place in it, how many values it has, and the first."""
    seen = [
        (i, field)
        for i, (path, field) in enumerate(fields(spec.frame))
        if spec.mask_key not in path
    ]
    if spec.stack > 1 or not all(field.counts for _, field in seen):
        raise UsageError(
            f"tabular-q needs Discrete observations and frame_stack 1, but {spec.name} shows "
            f"{describe(spec.frame)} with frame_stack {spec.stack}. Try dqn."
        )
    if math.prod(count for _, field in seen for count in field.counts) > MAX_STATES:
        raise UsageError(f"{spec.name} has over {MAX_STATES:,} states, too many for a table.")
    return [
        ((leaf, place), *pair)
        for leaf, field in seen
        for place, pair in enumerate(zip(field.counts, field.starts, strict=True))
    ]
