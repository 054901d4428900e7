"""Deep Q-learning (Mnih et al., 2015)."""

from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from pydantic import Field

from rljax import losses
from rljax.agents.agent import Agent, Metrics, Task
from rljax.agents.off_policy import ReplayOptions
from rljax.agents.optimizer import Optimizer
from rljax.agents.value_based import QOptions, greedy_policy_and_value
from rljax.exploration import epsilon_greedy
from rljax.options import Count, Proportion
from rljax.replay import Ring


class DQNState(NamedTuple):
    params: Any
    target_params: Any
    opt_state: optax.OptState


class DQN(QOptions, ReplayOptions):
    """Q-learning from replay, with a target network."""

    name = "dqn"
    traced = ("gamma", "learning_rate", "tau", "epsilon_start", "epsilon_end")

    double: bool = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    target_update_period: Count = 100
    """Gradient steps between moves of the target network. For hard copies also set tau to 1."""
    tau: Annotated[Proportion, Field(gt=0)] = 1.0
    """How far the target network moves towards the online one. 1 copies it."""
    updates_per_round: Annotated[Count, Field(le=256)] = 1
    """Up to this many updates due at one step get their targets from one pass of the networks."""

    def extensions(self) -> list[str]:
        own = self._departures(double=False, dueling=False, tau=1, updates_per_round=1)
        return own + super().extensions()

    def build(self, task: Task) -> Agent:
        network = self.q_network(task)
        q_values: Any = network.apply
        optimizer = Optimizer(self, task, self.learning_rate)
        cadence = self.cadence(task, self.updates_per_round)

        def init(key: Array) -> DQNState:
            params = network.init(key, task.spec.observations(1))
            return DQNState(params, params, optimizer.init(params))

        def act(
            state: DQNState, observation: Array, first: Array, step: Array, key: Array
        ) -> tuple[DQNState, Array, tuple]:
            epsilon = jnp.where(step < self.learning_starts, 1.0, self.epsilon(step))
            return state, epsilon_greedy(key, q_values(state.params, observation), epsilon), ()

        def learn(
            state: DQNState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[DQNState, Metrics]:
            batch = self.sample(ring, key, cadence.updates)
            next_q = q_values(state.target_params, batch.next_observation)
            selector = q_values(state.params, batch.next_observation) if self.double else next_q

            def update(learner: tuple[Any, Any], data: tuple) -> tuple[tuple, Metrics]:
                batch, next_q, selector = data

                def loss(params: Any) -> tuple[Array, Metrics]:
                    q = q_values(params, batch.observation)
                    error = losses.double_q_learning(
                        q, batch.action, batch.reward, batch.discount, next_q, selector
                    )
                    return self.td_loss(error, q, batch.valid)

                params, opt_state, metrics = optimizer.step(loss, *learner, step)
                return (params, opt_state), metrics

            batches = jax.tree.map(
                lambda x: x.reshape(cadence.updates, self.batch_size, *x.shape[1:]),
                (batch, next_q, selector),
            )
            (params, opt_state), metrics = lax.scan(
                update, (state.params, state.opt_state), batches
            )

            done, period = round * cadence.updates, self.target_update_period
            moves = (done + cadence.updates) // period - done // period
            share = 1 - (1 - self.tau) ** moves
            target_params = optax.incremental_update(params, state.target_params, share)
            return DQNState(params, target_params, opt_state), jax.tree.map(jnp.mean, metrics)

        return Agent(
            init, act, learn, *greedy_policy_and_value(q_values), cadence, self.capacity(task)
        )
