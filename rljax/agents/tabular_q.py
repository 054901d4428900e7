"""Q-learning with a table (Watkins, 1989)."""

from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.agents.agent import Agent, Cadence, Metrics, Task
from rljax.agents.architecture import require_actions
from rljax.agents.optimizer import learning_rate_schedule
from rljax.agents.value_based import QOptions, greedy_policy_and_value
from rljax.envs import DiscreteActions
from rljax.errors import UsageError
from rljax.options import Proportion, Real
from rljax.replay import Ring, transitions_at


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
        names = "network", "loss", "optimizer", "optimizer_epsilon", "max_grad_norm"
        return super().idle() | dict.fromkeys((*names, *self.of_network), "on a table")

    def build(self, task: Task) -> Agent:
        spec, rate = task.spec, learning_rate_schedule(self, task)
        actions = require_actions(self, spec, DiscreteActions)
        if spec.categories is None or spec.stack > 1:
            raise UsageError(
                f"tabular-q needs Discrete observations and frame_stack 1, but {spec.name} has "
                f"observations of shape {(spec.stack, *spec.frame_shape)}. Try dqn."
            )
        states, start = spec.categories

        def q_values(params: Any, observation: Array) -> Array:
            return jnp.asarray(params["q"])[observation[:, 0] - start]

        def init(key: Array) -> TabularState:
            return TabularState({"q": jnp.full((states, actions.count), self.initial_value, "f4")})

        def act(
            state: TabularState, observation: Array, first: Array, step: Array, key: Array
        ) -> tuple[TabularState, Array, tuple]:
            return state, self.explore(key, q_values(state.params, observation), step), ()

        def learn(
            state: TabularState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[TabularState, Metrics]:
            envs, table = jnp.arange(task.num_envs), state.params["q"]
            batch = transitions_at(ring, jnp.full_like(envs, round), envs, 1, self.gamma)
            q, next_q = (
                q_values(state.params, x) for x in (batch.observation, batch.next_observation)
            )
            error = losses.q_learning(q, batch.action, batch.reward, batch.discount, next_q)
            # Envs that share an entry move it once, by their mean error, or it would overshoot.
            entry = batch.observation[:, 0] - start, batch.action
            visits = jnp.zeros_like(table).at[entry].add(batch.weight)[entry]
            table = table.at[entry].add(rate(step) * batch.weight * error / jnp.maximum(visits, 1))
            metrics = {"loss": losses.l2_loss(error), "value": q.max(-1)}
            means = {name: losses.masked_mean(x, batch.weight) for name, x in metrics.items()}
            return TabularState({"q": table}), means

        cadence = Cadence(start=1, rate=Fraction(1), updates=1)
        return Agent(init, act, learn, *greedy_policy_and_value(q_values), cadence, capacity=2)
