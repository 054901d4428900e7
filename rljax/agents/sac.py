"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rljax import losses
from rljax.envs import ContinuousActions
from rljax.learning.agent import Agent, Metrics, Task
from rljax.learning.architecture import require_actions
from rljax.learning.families.critics import ActorCritic, ActorCriticOptions, Learner
from rljax.learning.objective import Bound, joined
from rljax.networks import GaussianHead
from rljax.options import Positive, Real
from rljax.replay import Ring


class SACState(NamedTuple):
    params: dict[str, Any]  # its "temperature" is the logarithm
    opt_state: dict[str, optax.OptState]
    target_critic: Any


class SAC(ActorCriticOptions):
    """A squashed Gaussian actor that climbs two critics and keeps its entropy up."""

    name = "sac"
    stochastic = True

    temperature: Positive = 1.0
    """Weight of entropy beside reward: its first value if it is learned."""
    learn_temperature: bool = True
    """Adjust the temperature so that the entropy reaches target_entropy."""
    target_entropy: Real | None = None
    """Of actions scaled to [-1, 1]. none is minus their number of dimensions."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"learn_temperature": True}

    def idle(self) -> dict[str, str]:
        fixed = {"target_entropy": "unless learn_temperature is on"}
        return super().idle() | ({} if self.learn_temperature else fixed)

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """The entropy's bonus, at a few nats for each dimension of the action."""
        size = require_actions(self, task.spec, ContinuousActions).size
        temperature = max(self.temperature, metrics["temperature"] or 0)
        return horizon * temperature * max(2 * size, abs(self.target_entropy or 0))

    def build(self, task: Task) -> Agent:
        networks = ActorCritic(self, task, GaussianHead, critics=2)
        entropy = -networks.actions.size if self.target_entropy is None else self.target_entropy

        def init(key: Array) -> SACState:
            learner = networks.init(key, temperature=jnp.float32(math.log(self.temperature)))
            return SACState(*learner, learner.params["critic"])

        def policy(params: Any, observation: Any) -> Array:
            return jnp.tanh(networks.bind(params).actor(observation)[0])

        def sample_policy(params: Any, observation: Any, key: Array) -> Array:
            return _draw(networks.bind(params).actor, observation, key)[0]

        def value(params: Any, observation: Any) -> Array:
            online, action = networks.bind(params), policy(params, observation)
            return jnp.minimum(
                online.critic(observation, action), online.critic2(observation, action)
            )

        def act(
            state: SACState, observation: Any, first: Array, step: Array, key: Array
        ) -> tuple[SACState, Array, tuple]:
            draw_key, uniform_key = jax.random.split(key)
            action = sample_policy(state.params, observation, draw_key)
            return state, self.warm_up(task, uniform_key, action, step), ()

        def learn(
            state: SACState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[SACState, Metrics]:
            sample_key, next_key, own_key, loss_key = jax.random.split(key, 4)
            batch = self.sample(ring, sample_key)
            now, later = batch.observation, batch.next_observation
            target = networks.bind(state.params | {"critic": state.target_critic})
            temperature = jnp.exp(target.temperature)

            def standard(online: SimpleNamespace) -> dict[str, Array]:
                next_action, next_log_prob = _draw(target.actor, later, next_key)
                action, log_prob = _draw(online.actor, now, own_key)
                each = {
                    "critic": losses.sac_critic(
                        q1=online.critic(now, batch.action),
                        q2=online.critic2(now, batch.action),
                        reward=batch.reward,
                        next_q1=target.critic(later, next_action),
                        next_q2=target.critic2(later, next_action),
                        next_log_prob=next_log_prob,
                        terminated=batch.terminated,
                        gamma=batch.gamma,
                        temperature=temperature,
                    ),
                    "actor": losses.sac_actor(
                        q1=online.critic(now, action),
                        q2=online.critic2(now, action),
                        log_prob=log_prob,
                        temperature=temperature,
                    ),
                }
                if self.learn_temperature:
                    each["temperature"] = losses.sac_temperature(
                        log_temperature=online.temperature,
                        log_prob=log_prob,
                        target_entropy=entropy,
                    )
                return each

            # The temperature goes before the actor moves, so that one pass of it serves both.
            learner, metrics = Learner(*state[:2]), {"temperature": temperature}
            inputs = {"batch": batch, "target": target, "key": loss_key, "step": step}
            for name in "critic", *["temperature"] * self.learn_temperature, "actor":
                learner, own = networks.descend(name, learner, standard, **inputs)
                metrics = joined(metrics, own)
            critic = optax.incremental_update(
                learner.params["critic"], state.target_critic, self.tau
            )
            return SACState(*learner, critic), metrics

        timing = self.single_updates(task), self.capacity(task)
        return Agent(init, act, learn, policy, value, *timing, sample_policy=sample_policy)


def _draw(actor: Bound, observation: Any, key: Array) -> tuple[Array, Array]:
    """An action and its log-probability, both differentiable."""
    mean, log_std = actor(observation)
    unsquashed = mean + jnp.exp(log_std) * jax.random.normal(key, mean.shape, jnp.float32)
    return jnp.tanh(unsquashed), losses.tanh_gaussian_log_prob(mean, log_std, unsquashed)
