"""Q-learning with a table (Watkins, 1989)."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.envs import DiscreteActions, EnvSpec
from rljax.envs.spec import describe, fields
from rljax.errors import UsageError
from rljax.learning.agent import Agent, Cadence, Metrics, Task
from rljax.learning.architecture import require_actions
from rljax.learning.families.q_values import QOptions, greedy_policy_and_value, state_value
from rljax.learning.optimizer import learning_rate_schedule
from rljax.options import Proportion, Real
from rljax.replay import Ring, legal_actions, transitions_at, unmasked

MAX_STATES = 100_000_000


class TabularState(NamedTuple):
    params: dict[str, Array]  # "q": [state, action]


class TabularQ(QOptions):
    """One value for each state and action, moved towards its target after every step."""

    name = "tabular-q"
    replaceable = ()

    learning_rate: Annotated[Proportion, Field(gt=0)] = 0.1
    """Share of the way that a value moves towards its target."""
    initial_value: Real = 0.0
    """Of every entry. One above the real values encourages exploration."""

    def idle(self) -> dict[str, str]:
        names = ["network", "loss", "optimizer", "optimizer_epsilon", "max_grad_norm"]
        names += ["normalize_observations"]
        return super().idle() | dict.fromkeys((*names, *self.of_network), "on a table")

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        return abs(self.initial_value)

    def build(self, task: Task) -> Agent:
        spec, rate = task.spec, learning_rate_schedule(self, task)
        actions = require_actions(self, spec, DiscreteActions)
        digits = _digits(spec)
        states = math.prod(count for _, count, _ in digits)

        def state_of(observation: Any) -> Array:
            """Several integers are the digits of one."""
            leaves, index = jax.tree.leaves(unmasked(observation)), 0
            for (leaf, place), count, start in digits:
                index = (
                    index * count + leaves[leaf].reshape(len(leaves[leaf]), -1)[:, place] - start
                )
            return jnp.asarray(index)

        def q_values(params: Any, observation: Any) -> Array:
            return jnp.asarray(params["q"])[state_of(observation)]

        def init(key: Array) -> TabularState:
            return TabularState({"q": jnp.full((states, actions.count), self.initial_value, "f4")})

        def act(
            state: TabularState, observation: Any, first: Array, step: Array, key: Array
        ) -> tuple[TabularState, Array, tuple]:
            q = q_values(state.params, observation)
            return state, self.explore(key, q, legal_actions(observation), step), ()

        def learn(
            state: TabularState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[TabularState, Metrics]:
            envs, table = jnp.arange(task.num_envs), state.params["q"]
            batch = transitions_at(ring, jnp.full_like(envs, round), envs, 1, self.gamma)
            q, next_q = (
                q_values(state.params, x) for x in (batch.observation, batch.next_observation)
            )
            later = state_value(next_q, batch.next_observation)
            error = losses.td_learning(
                losses.select(q, batch.action), batch.reward, batch.discount, later
            )
            # Envs that share an entry move it once, by their mean error, or it would overshoot.
            entry = state_of(batch.observation), batch.action
            visits = jnp.zeros_like(table).at[entry].add(batch.weight)[entry]
            table = table.at[entry].add(rate(step) * batch.weight * error / jnp.maximum(visits, 1))
            metrics = {"loss": losses.l2_loss(error), "value": state_value(q, batch.observation)}
            means = {name: losses.masked_mean(x, batch.weight) for name, x in metrics.items()}
            return TabularState({"q": table}), means

        cadence = Cadence(start=1, rate=Fraction(1), updates=1)
        return Agent(init, act, learn, *greedy_policy_and_value(q_values), cadence, capacity=2)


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
