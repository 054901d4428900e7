"""A new agent: expected SARSA from replay, with a softmax policy.

rljax train experiments.expected_sarsa:ExpectedSarsa --env CartPole-v1 --temperature 0.5
"""

from typing import Any, NamedTuple

import jax
import optax

import rljax
from rljax import exploration, losses
from rljax.agents import Agent, Bound, Objective, Optimizer, ReplayOptions, require_actions, torso
from rljax.envs import DiscreteActions
from rljax.networks import Network, QHead
from rljax.options import Positive


class State(NamedTuple):
    params: Any
    target_params: Any
    opt_state: Any


class ExpectedSarsa(ReplayOptions):
    replaceable = ("network", "optimizer", "loss")

    temperature: Positive = 0.3
    """Of the softmax policy."""

    def build(self, task):
        actions = require_actions(self, task.spec, DiscreteActions)
        network = Network(torso(self, task.spec), QHead(actions.count))
        optimizer = Optimizer(self, task)

        def init(key):
            params = network.init(key, task.spec.observations(1))
            return State(params, params, optimizer.init(params))

        def act(state, observation, first, step, key):
            q = network.apply(state.params, observation)
            return state, exploration.softmax(key, q, self.temperature), ()

        def learn(state, ring, step, round, key):
            sample_key, key = jax.random.split(key)
            batch, target = self.sample(ring, sample_key), Bound(network, state.target_params)
            next_q = target(batch.next_observation)
            probs = jax.nn.softmax(next_q / self.temperature)

            def loss(params):
                online = Bound(network, params)
                q = online(batch.observation)
                error = losses.expected_sarsa(
                    q, batch.action, batch.reward, batch.discount, next_q, probs
                )
                inputs = dict(batch=batch, online=online, target=target, key=key, step=step)
                objective = Objective(self, losses.huber_loss(error), **inputs)
                return objective.mean({"error": abs(error)})

            params, opt_state, metrics = optimizer.step(loss, state.params, state.opt_state, step)
            target_params = optax.incremental_update(params, state.target_params, 0.02)
            return State(params, target_params, opt_state), metrics

        def policy(params, observation):
            return network.apply(params, observation).argmax(-1)

        def value(params, observation):
            return network.apply(params, observation).max(-1)

        return Agent(init, act, learn, policy, value, self.cadence(task), self.capacity(task))


if __name__ == "__main__":
    agent = ExpectedSarsa(hidden_sizes=(64, 64), layer_norm=True, n_step=5, steps_per_update=4)
    run = rljax.train(agent, "CartPole-v1", total_steps=50_000, num_envs=4, num_seeds=3)
