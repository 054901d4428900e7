"""Twin delayed DDPG (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016)."""

from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from pydantic import Field

from rljax import losses
from rljax.exploration import gaussian, ornstein_uhlenbeck
from rljax.learning.agent import Agent, Cadence, Metrics, Task
from rljax.learning.families.critics import ActorCritic, ActorCriticOptions, Learner
from rljax.learning.families.replay_options import split_batches
from rljax.learning.objective import joined
from rljax.networks import DeterministicHead
from rljax.options import Count, NonNegative, Proportion
from rljax.replay import Ring, Transition


class TD3State(NamedTuple):
    params: dict[str, Any]
    opt_state: dict[str, optax.OptState]
    target_params: dict[str, Any]
    noise: Array  # [env, action]


class TD3(ActorCriticOptions):
    """A deterministic actor that climbs a critic, whose target is the lower of two, smoothed."""

    name = "td3"
    traced = (*ActorCriticOptions.traced, "noise_sigma")
    of_loss = ("target_noise", "target_noise_clip")

    twin_critics: bool = True
    """Learn two critics, and take targets from the lower."""
    policy_delay: Annotated[Count, Field(le=64)] = 2
    """Critic updates for each update of the actor and move of the target networks."""
    target_noise: NonNegative = 0.2
    """Standard deviation of the noise on a target's action, in halves of the action's range."""
    target_noise_clip: NonNegative = 0.5
    """Limit of that noise."""
    noise: Literal["gaussian", "ornstein-uhlenbeck"] = "gaussian"
    """Exploration noise: independent at each step, or correlated within an episode."""
    noise_sigma: NonNegative = 0.1
    """Standard deviation of each step's fresh noise, in halves of the action's range."""
    noise_theta: Proportion = 0.15
    """Share of Ornstein-Uhlenbeck noise that decays at each step."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"twin_critics": True, "policy_delay": 2, "target_noise": 0.2}

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.noise == "gaussian":
            idle["noise_theta"] = "unless noise is ornstein-uhlenbeck"
        if not self.target_noise:
            idle["target_noise_clip"] = "while target_noise is 0"
        return idle

    def build(self, task: Task) -> Agent:
        networks = ActorCritic(self, task, DeterministicHead, critics=1 + self.twin_critics)
        # A round is `policy_delay` updates of the critics and one of the actor, so none branches.
        start, rate, _ = self.single_updates(task)
        cadence = Cadence(start, rate / self.policy_delay, self.policy_delay)
        # Gaussian noise is Ornstein-Uhlenbeck noise that decays entirely at each step.
        theta = 1.0 if self.noise == "gaussian" else self.noise_theta

        def init(key: Array) -> TD3State:
            learner = networks.init(key)
            return TD3State(*learner, learner.params, networks.actions.zeros(task.num_envs))

        def policy(params: Any, observation: Any) -> Array:
            return networks.bind(params).actor(observation)

        def value(params: Any, observation: Any) -> Array:
            return networks.bind(params).critic(observation, policy(params, observation))

        def act(
            state: TD3State, observation: Any, first: Array, step: Array, key: Array
        ) -> tuple[TD3State, Array, tuple]:
            noise_key, uniform_key = jax.random.split(key)
            noise = ornstein_uhlenbeck(noise_key, state.noise, first, self.noise_sigma, theta)
            noisy = (policy(state.params, observation) + noise).clip(-1, 1)
            return state._replace(noise=noise), self.warm_up(task, uniform_key, noisy, step), ()

        def learn(
            state: TD3State, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[TD3State, Metrics]:
            keys = jax.random.split(key, 2 + self.policy_delay)
            target = networks.bind(state.target_params)
            whole = self.sample(ring, keys[0], self.policy_delay)
            next_q = self._next_q(target, whole, keys[1])
            data = *split_batches((whole, next_q), self.policy_delay), keys[2:]

            def descend(name: str, learner: Learner, data: tuple) -> tuple[Learner, Metrics]:
                batch, next_q, key = data
                standard = partial(self._losses, batch, next_q)
                inputs = {"batch": batch, "target": target, "key": key, "step": step}
                return networks.descend(name, learner, standard, **inputs)

            # The critics go first, and the actor climbs the updated one.
            learner, metrics = lax.scan(partial(descend, "critic"), Learner(*state[:2]), data)
            learner, of_actor = descend("actor", learner, jax.tree.map(lambda x: x[-1], data))
            target_params = optax.incremental_update(learner.params, state.target_params, self.tau)
            metrics = joined(jax.tree.map(jnp.mean, metrics), of_actor)
            return TD3State(*learner, target_params, state.noise), metrics

        return Agent(init, act, learn, policy, value, cadence, self.capacity(task))

    def _next_q(self, target: SimpleNamespace, batch: Transition, key: Array) -> Array:
        later, limit = batch.next_observation, self.target_noise_clip
        action = target.actor(later)
        if self.target_noise:
            noise = gaussian(key, action.shape, self.target_noise).clip(-limit, limit)
            action = (action + noise).clip(-1, 1)
        return jnp.minimum(target.critic(later, action), target.critic2(later, action))

    def _losses(
        self, batch: Transition, next_q: Array, online: SimpleNamespace
    ) -> dict[str, Array]:
        observation, outcome = batch.observation, batch.outcome()
        action = outcome.pop("action")
        critics = (online.critic, online.critic2)[: 1 + self.twin_critics]
        each = [
            losses.ddpg_critic(q=q(observation, action), next_q=next_q, **outcome) for q in critics
        ]
        return {
            "critic": jnp.asarray(sum(each)),
            "actor": losses.ddpg_actor(q=online.critic(observation, online.actor(observation))),
        }


class DDPG(TD3):
    """TD3 with one critic, no delay and no smoothing."""

    name = "ddpg"

    def published(self) -> dict[str, Any]:
        return super().published() | {"twin_critics": False, "policy_delay": 1, "target_noise": 0}
