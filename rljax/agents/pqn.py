"""Parallelised Q-learning (Gallici et al., 2025)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from rljax import losses
from rljax.envs import DiscreteActions
from rljax.learning.agent import Agent, Metrics, Task
from rljax.learning.architecture import require_actions, torso
from rljax.learning.families.q_values import QOptions, greedy_policy_and_value, state_value
from rljax.learning.families.rollout_options import RolloutOptions, at_first_round
from rljax.learning.objective import Bound, Objective
from rljax.learning.optimizer import Optimizer
from rljax.networks import Network, QHead
from rljax.options import Positive, Proportion
from rljax.replay import Ring, legal_actions, transitions_at


class Plan(NamedTuple):
    """How a finished rollout will be learned."""

    targets: Array  # [time, env]
    order: Array


class PQNState(NamedTuple):
    params: Any
    opt_state: optax.OptState
    plan: Plan


class PQN(QOptions, RolloutOptions):
    """Q(lambda) on fresh rollouts, with LayerNorm in place of replay and a target network."""

    name = "pqn"
    traced = (*QOptions.traced, "q_lambda")
    of_loss = ("huber_delta",)

    layer_norm: bool = True
    """Normalise each hidden layer."""
    dueling: bool = False
    """Learn a state value and advantages apart (Wang et al., 2016)."""
    huber_delta: Positive | None = None
    """Errors beyond this count linearly. none gives the squared error."""
    q_lambda: Proportion = 0.65
    """How far targets follow the rollout's rewards. 0 is one-step Q-learning."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"dueling": False, "huber_delta": None}

    def idle(self) -> dict[str, str]:
        return super().idle() | self.unread_by_loss(["q_lambda"], "returns")

    def build(self, task: Task) -> Agent:
        actions = require_actions(self, task.spec, DiscreteActions)
        network = Network(torso(self, task.spec), QHead(actions.count, self.dueling))
        q_values: Any = network.apply
        optimizer, schedule = Optimizer(self, task), self.schedule(task)

        def init(key: Array) -> PQNState:
            params = network.init(key, task.spec.observations(1))
            targets = jnp.zeros((self.rollout_steps, task.num_envs), jnp.float32)
            plan = Plan(targets, jnp.zeros(schedule.shape, jnp.int32))
            return PQNState(params, optimizer.init(params), plan)

        def act(
            state: PQNState, observation: Any, first: Array, step: Array, key: Array
        ) -> tuple[PQNState, Array, Array]:
            q = q_values(state.params, observation)
            action = self.explore(key, q, legal_actions(observation), step)
            return state, action, state_value(q, observation)

        def make_plan(ring: Ring, start: Array, key: Array) -> Plan:
            _, later, ends = schedule.rows(ring, start)
            discount = jnp.where(later.terminated, 0, self.gamma)
            targets = losses.lambda_returns(
                later.reward, discount, later.extras, self.q_lambda, truncated_t=ends
            )
            return Plan(targets, schedule.order(key))

        def learn(
            state: PQNState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[PQNState, Metrics]:
            start, part = schedule.locate(round)
            keys = jax.random.split(key, 1 + schedule.cadence.updates)
            plan = at_first_round(part, lambda: make_plan(ring, start, keys[0]), state.plan)

            def update(learner: tuple[Any, Any], data: tuple) -> tuple[tuple, Metrics]:
                (offset, env), key = schedule.steps(data[0]), data[1]
                batch = transitions_at(ring, start + offset, env, 1, self.gamma)
                returns = plan.targets[batch.index[:, 0] - start, batch.index[:, 1]]

                def loss(params: Any) -> tuple[Array, Metrics]:
                    online, target = Bound(network, params), Bound(network, learner[0])
                    q = online(batch.observation)
                    error = returns - losses.select(q, batch.action)
                    standard = losses.error_loss(error, self.huber_delta)
                    inputs = {"batch": batch, "online": online, "target": target, "key": key}
                    objective = Objective(self, standard, **inputs, step=step, returns=returns)
                    return objective.mean({"value": state_value(q, batch.observation)})

                params, opt_state, metrics = optimizer.step(loss, *learner, step)
                return (params, opt_state), metrics

            learner = state.params, state.opt_state
            (params, opt_state), metrics = lax.scan(update, learner, (plan.order[part], keys[1:]))
            return PQNState(params, opt_state, plan), jax.tree.map(jnp.mean, metrics)

        timing = schedule.cadence, schedule.capacity
        return Agent(init, act, learn, *greedy_policy_and_value(q_values), *timing)
