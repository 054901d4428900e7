"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.envs import ContinuousActions
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.architecture import require_actions
from rljax.learning.bound import Bound
from rljax.learning.diagnostics import saturated
from rljax.learning.families.actor_critic import ActorCritic, values
from rljax.learning.families.critic_options import ActorCriticOptions, Delay
from rljax.learning.objective import Loss
from rljax.learning.options.marks import DEFINING, needs
from rljax.learning.state import Report, State, Task
from rljax.networks import GaussianHead
from rljax.options import Positive, Real
from rljax.replay import Transition


class SAC(ActorCriticOptions):
    """A squashed Gaussian actor that climbs two critics and keeps its entropy up."""

    name = "sac"
    stochastic = True
    loss_inputs = (*ActorCriticOptions.loss_inputs, "next_action", "next_log_prob")

    temperature: Positive = 1.0
    """Weight of entropy beside reward: its first value if it is learned."""
    learn_temperature: Annotated[bool, DEFINING] = True
    """Adjust the temperature so that the entropy reaches target_entropy."""
    target_entropy: Annotated[Real | None, needs("learn_temperature")] = None
    """Of actions scaled to [-1, 1]. none is minus their number of dimensions."""
    policy_delay: Annotated[Delay, DEFINING] = 1
    """Critic updates for each update of the actor and the temperature."""

    def build(self, task: Task) -> SACAgent:
        return SACAgent(self, task)

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A fixed temperature that the user gives is in the env's units, unless they ask."""
        is_fixed = "temperature" in given and not self.learn_temperature
        return {"normalize_rewards": False} if is_fixed else {}

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """The entropy's bonus, at a few nats for each dimension of the action."""
        size = require_actions(self, task.spec, ContinuousActions).size
        temperature = max(self.temperature, metrics["temperature"] or 0)
        bonus = temperature * max(2 * size, abs(self.target_entropy or 0))
        return super().unearned_value(task, horizon, metrics) + horizon * bonus


class SACAgent(Agent):
    """The "temperature" in its `params` is the logarithm."""

    model: ActorCritic

    def __init__(self, options: SAC, task: Task) -> None:
        self.model = ActorCritic(
            options,
            task,
            GaussianHead,
            options.num_critics,
            target_actor=False,
            temperature=math.log(options.temperature),
        )
        self.sampler = options.sampler(task, options.policy_delay)
        self.options, self.task = options, task

    def value(self, online: SimpleNamespace, observation: Any, action: Array) -> Array:
        """The lowest critic's, or as in REDQ (Chen et al., 2021), the mean if targets draw some."""
        q = values(online, observation, action)
        return q.mean(-1) if self.model.draws_critics else q.min(-1)

    def greedy(self, params: Any, observed: Observed) -> Choice:
        online = self.model.online(params)
        action = jnp.tanh(online.actor(observed.observation)[0])
        return Choice(action, self.value(online, observed.observation, action))

    def sample(self, params: Any, observed: Observed, key: PRNGKey) -> Choice:
        return self.greedy(params, observed)._replace(action=self.draw(params, observed, key))

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        draw_key, uniform_key = jax.random.split(key)
        action = self.draw(params, observed, draw_key)
        return Choice(self.options.warm_up(self.task, action, hyper, uniform_key))

    def draw(self, params: Any, observed: Observed, key: PRNGKey) -> Array:
        noise = jax.random.normal(key, (len(observed.first), self.model.actions.size), jnp.float32)
        return _squashed(self.model.online(params).actor, observed.observation, noise)[0]

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        """The actor stands still until a round's end, so one pass gives all its next actions."""
        next_noise, noise = (
            jax.random.normal(key, batch.action.shape, jnp.float32) for key in keys
        )
        actor = self.model.online(state.params).actor
        action, log_prob = _squashed(actor, batch.next_observation, next_noise)
        return state, {"next_action": action, "next_log_prob": log_prob, "actor_noise": noise}

    def objectives(
        self, state: State, batch: Transition, draws: Any, hyper: Hyper, key: PRNGKey
    ) -> dict:
        alpha = jnp.exp(state.params["temperature"])

        def critic(online: SimpleNamespace) -> Loss:
            target = self.model.target_subset(state, key)
            next_q = values(target, batch.next_observation, draws["next_action"])
            q = values(online, batch.observation, batch.action)
            each = losses.ensemble_critic(
                q=q,
                reward=batch.reward,
                next_q=next_q - alpha * draws["next_log_prob"][:, None],
                terminated=batch.terminated,
                gamma=batch.gamma,
                huber_delta=hyper.huber_delta,
            )
            return Loss(each / 2, {"value": q[:, 0]})

        def actor(online: SimpleNamespace) -> Loss:
            action, log_prob = _squashed(online.actor, batch.observation, draws["actor_noise"])
            q = self.value(online, batch.observation, action)
            each = losses.sac_actor(q1=q, q2=q, log_prob=log_prob, temperature=alpha)
            return Loss(each, diagnostics={"entropy": -log_prob, "saturated": saturated(action)})

        def temperature(online: SimpleNamespace) -> Loss:
            _, log_prob = _squashed(online.actor, batch.observation, draws["actor_noise"])
            wanted = self.options.target_entropy
            each = losses.sac_temperature(
                log_temperature=online.temperature,
                log_prob=log_prob,
                target_entropy=-self.model.actions.size if wanted is None else wanted,
            )
            return Loss(each)

        learned = {"temperature": temperature} if self.options.learn_temperature else {}
        return {"critic": critic, "actor": actor, **learned}

    def update(
        self, state: State, batch: Transition, draws: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        objectives = self.objectives(state, batch, draws, hyper, key)
        state, report = self.model.descend(
            state, objectives, batch, hyper, key, part="critic", **draws
        )
        return self.model.follow(state, hyper.tau), report

    def finish(
        self, state: State, batch: Transition, draws: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        objectives = self.objectives(state, batch, draws, hyper, key)
        report = Report(metrics={"temperature": jnp.exp(state.params["temperature"])})
        # The temperature goes before the actor moves, so that one pass of that serves both.
        for part in *["temperature"] * self.options.learn_temperature, "actor":
            state, own = self.model.descend(
                state, objectives, batch, hyper, key, part=part, **draws
            )
            report = report.join(own)
        return state, report


def _squashed(actor: Bound, observation: Any, noise: Array) -> tuple[Array, Array]:
    """The action that standard normal `noise` gives, and its log-probability."""
    mean, log_std = actor(observation)
    unsquashed = mean + jnp.exp(log_std) * noise
    return jnp.tanh(unsquashed), losses.tanh_gaussian_log_prob(mean, log_std, unsquashed)
