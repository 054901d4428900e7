"""Deep Q-learning (Mnih et al., 2015)."""

from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from pydantic import Field

from rljax import losses
from rljax.agents.agent import Agent, Metrics, Task
from rljax.agents.objective import Bound, objective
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
    of_loss = ("double", "huber_delta")

    double: bool = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    target_update_period: Count = 100
    """Gradient steps between moves of the target network. For hard copies also set tau to 1."""
    tau: Annotated[Proportion, Field(gt=0)] = 1.0
    """How far the target network moves towards the online one. 1 copies it."""
    updates_per_round: Annotated[Count, Field(le=256)] = 1
    """Up to this many updates due at one step get their targets from one pass of the networks."""

    def published(self) -> dict[str, Any]:
        own = {"double": False, "dueling": False, "tau": 1, "updates_per_round": 1}
        return super().published() | own

    def build(self, task: Task) -> Agent:
        network = self.q_network(task)
        q_values: Any = network.apply
        optimizer = Optimizer(self, task)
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
            sample_key, loss_key = jax.random.split(key)
            batch = self.sample(ring, sample_key, cadence.updates)
            target = Bound(network, state.target_params)
            next_q = target(batch.next_observation)
            selector = q_values(state.params, batch.next_observation) if self.double else None

            def update(learner: tuple[Any, Any], data: tuple) -> tuple[tuple, Metrics]:
                (batch, next_q, selector), key = data

                def loss(params: Any) -> tuple[Array, Metrics]:
                    online = Bound(network, params)
                    q = online(batch.observation)
                    standard = losses.dqn(
                        q=q,
                        action=batch.action,
                        reward=batch.reward,
                        next_q=next_q,
                        terminated=batch.terminated,
                        gamma=batch.gamma,
                        next_online_q=selector,
                        huber_delta=self.huber_delta,
                    )
                    inputs = {"batch": batch, "online": online, "target": target}
                    return objective(
                        self, standard, {"value": q.max(-1)}, **inputs, key=key, step=step
                    )

                params, opt_state, metrics = optimizer.step(loss, *learner, step)
                return (params, opt_state), metrics

            batches = (
                jax.tree.map(
                    lambda x: x.reshape(cadence.updates, self.batch_size, *x.shape[1:]),
                    (batch, next_q, selector),
                ),
                jax.random.split(loss_key, cadence.updates),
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
