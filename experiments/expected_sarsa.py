"""A new agent: expected SARSA from replay, with a softmax policy.

rljax train experiments.expected_sarsa:ExpectedSarsa --env CartPole-v1 --temperature 0.5
"""

import jax

import rljax
from rljax import agents, exploration, losses
from rljax.agents import Choice, Loss, Model, Traced
from rljax.envs import DiscreteActions
from rljax.networks import Network, QHead
from rljax.options import Positive


class ExpectedSarsa(agents.ReplayOptions):
    replaceable = ("network", "optimizer", "loss", "terms", "transforms")

    temperature: Traced[Positive] = 0.3
    """Of the softmax policy."""

    def build(self, task):
        return ExpectedSarsaAgent(self, task)


class ExpectedSarsaAgent(agents.Agent):
    def __init__(self, options, task):
        actions = agents.require_actions(options, task.spec, DiscreteActions)
        network = Network(agents.torso(options, task.spec), QHead(actions.count))
        self.model, self.sampler = Model(options, task, network), options.sampler(task)

    def act(self, params, observed, hyper, key):
        q = self.model.online(params)(observed.observation)
        return Choice(exploration.softmax(key, q, hyper.temperature))

    def greedy(self, params, observed):
        q = self.model.online(params)(observed.observation)
        return Choice(q.argmax(-1), q.max(-1))

    def update(self, state, batch, prepared, hyper, key):
        next_q = self.model.target(state)(batch.next_observation)
        probs = jax.nn.softmax(next_q / hyper.temperature)

        def loss(online):
            q, discount = online(batch.observation), batch.discount
            error = losses.expected_sarsa(q, batch.action, batch.reward, discount, next_q, probs)
            return Loss(losses.huber_loss(error), {"error": abs(error)})

        state, report = self.model.descend(state, loss, batch, hyper, key)
        return self.model.follow(state, 0.02), report


if __name__ == "__main__":
    agent = ExpectedSarsa(hidden_sizes=(64, 64), layer_norm=True, n_step=5, steps_per_update=4)
    run = rljax.train(agent, "CartPole-v1", total_steps=25_000, num_envs=4, num_seeds=2)
