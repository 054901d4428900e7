"""Parallelised Q-learning (Gallici et al., 2025)."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from rljax import losses
from rljax.agents.agent import Agent, Cadence, Metrics, Task
from rljax.agents.objective import Bound, objective
from rljax.agents.optimizer import Optimizer
from rljax.agents.value_based import QOptions, greedy_policy_and_value
from rljax.errors import UsageError
from rljax.exploration import epsilon_greedy
from rljax.options import Positive, Proportion, SmallCount
from rljax.replay import Ring, transitions_at


class Plan(NamedTuple):
    """How a finished rollout will be learned."""

    targets: Array  # [time, env]
    order: Array  # [round, update, sample]: flat indices into the rollout


class PQNState(NamedTuple):
    params: Any
    opt_state: optax.OptState
    plan: Plan


class PQN(QOptions):
    """Q(lambda) on fresh rollouts, with LayerNorm in place of replay and a target network."""

    name = "pqn"
    sized_by = "rollout_steps"
    traced = ("gamma", "learning_rate", "q_lambda", "epsilon_start", "epsilon_end")
    loss_inputs = (*QOptions.loss_inputs, "returns")
    of_loss = ("huber_delta",)

    layer_norm: bool = True
    """Normalise each hidden layer."""
    huber_delta: Positive | None = None
    """Errors beyond this count linearly. none gives the squared error."""
    q_lambda: Proportion = 0.65
    """How far targets follow the rollout's rewards. 0 is one-step Q-learning."""
    rollout_steps: SmallCount = 32
    """Steps of each env in a rollout."""
    num_epochs: SmallCount = 2
    """Passes over each rollout."""
    num_minibatches: SmallCount = 32
    """Gradient steps in each pass."""
    overlap: bool = False
    """Spread a rollout's updates over the next one, so that the envs never wait for them."""

    def published(self) -> dict[str, Any]:
        return {"dueling": False, "overlap": False, "huber_delta": None, "encoder": "nature"}

    def idle(self) -> dict[str, str]:
        loss = self.custom_loss()
        if loss and not loss.wanted & {"standard", "returns", "q_lambda"}:
            return super().idle() | {"q_lambda": "with a loss that does not ask for `returns`"}
        return super().idle()

    def build(self, task: Task) -> Agent:
        network = self.q_network(task)
        q_values: Any = network.apply
        optimizer = Optimizer(self, task)
        length, envs = self.rollout_steps, task.num_envs
        if length * envs % self.num_minibatches:
            raise UsageError(
                f"num_minibatches {self.num_minibatches} should divide a rollout, which has "
                f"rollout_steps {length} x num_envs {envs} = {length * envs} steps."
            )
        updates = self.num_epochs * self.num_minibatches
        rounds = math.gcd(updates, length) if self.overlap else 1  # per rollout
        if self.overlap and rounds == 1:
            raise UsageError(
                f"overlap cannot spread {updates} updates evenly over rollout_steps {length}. "
                "Give the two a common factor, or turn overlap off."
            )
        # A rollout is finished one row after its last action. Its first round is due no sooner.
        cadence = Cadence(length if rounds > 1 else 1, Fraction(rounds, length), updates // rounds)
        order_shape = rounds, cadence.updates, length * envs // self.num_minibatches

        def init(key: Array) -> PQNState:
            params = network.init(key, task.spec.observations(1))
            plan = Plan(jnp.zeros((length, envs), jnp.float32), jnp.zeros(order_shape, jnp.int32))
            return PQNState(params, optimizer.init(params), plan)

        def act(
            state: PQNState, observation: Array, first: Array, step: Array, key: Array
        ) -> tuple[PQNState, Array, Array]:
            q = q_values(state.params, observation)
            return state, epsilon_greedy(key, q, self.epsilon(step)), q.max(-1)

        def make_plan(ring: Ring, start: Array, key: Array) -> Plan:
            later = ring.at(start + 1 + jnp.arange(length)[:, None], jnp.arange(envs)[None])
            # An episode ends in the row before a first one. The rollout's last row is cut anyway.
            ends = jnp.roll(later.first, -1, 0)
            discount = jnp.where(later.terminated, 0, self.gamma)
            targets = losses.lambda_returns(
                later.reward, discount, later.extras, self.q_lambda, truncated_t=ends
            )
            keys = jax.random.split(key, self.num_epochs)
            order = jax.vmap(lambda key: jax.random.permutation(key, length * envs))(keys)
            return Plan(targets, order.reshape(order_shape).astype(jnp.int32))

        def learn(
            state: PQNState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[PQNState, Metrics]:
            start, part = round // rounds * length, round % rounds
            plan_key, loss_key = jax.random.split(key)
            plan = lax.cond(part == 0, lambda: make_plan(ring, start, plan_key), lambda: state.plan)

            def update(learner: tuple[Any, Any], data: tuple) -> tuple[tuple, Metrics]:
                # Indices are shuffled, not frames, which would all be copied.
                (offset, env), key = jnp.divmod(data[0], envs), data[1]
                batch = transitions_at(ring, start + offset, env, 1, self.gamma)
                returns = plan.targets[batch.index[:, 0] - start, batch.index[:, 1]]

                def loss(params: Any) -> tuple[Array, Metrics]:
                    online, target = Bound(network, params), Bound(network, learner[0])
                    q = online(batch.observation)
                    error = returns - losses.select(q, batch.action)
                    standard = losses.error_loss(error, self.huber_delta)
                    inputs = {"batch": batch, "online": online, "target": target, "key": key}
                    metrics = {"value": q.max(-1)}
                    return objective(self, standard, metrics, **inputs, step=step, returns=returns)

                params, opt_state, metrics = optimizer.step(loss, *learner, step)
                return (params, opt_state), metrics

            learner = state.params, state.opt_state
            keys = jax.random.split(loss_key, cadence.updates)
            (params, opt_state), metrics = lax.scan(update, learner, (plan.order[part], keys))
            return PQNState(params, opt_state, plan), jax.tree.map(jnp.mean, metrics)

        capacity = cadence.start + length + task.spec.stack - 1
        return Agent(init, act, learn, *greedy_policy_and_value(q_values), cadence, capacity)
