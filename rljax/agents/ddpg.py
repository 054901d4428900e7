"""Deep deterministic policy gradient (Lillicrap et al., 2016)."""

from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.agents.agent import Agent, Metrics, Task
from rljax.agents.agent_options import LayerSizes
from rljax.agents.architecture import dense_layers, require_actions, torso
from rljax.agents.objective import Bound, joined, objective
from rljax.agents.off_policy import ReplayOptions
from rljax.agents.optimizer import Optimizer
from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.exploration import ornstein_uhlenbeck
from rljax.networks import Critic, DeterministicHead, Network
from rljax.options import NonNegative, Positive, Proportion, Whole
from rljax.replay import Ring


class DDPGState(NamedTuple):
    params: dict[str, Any]  # of "actor" and "critic", like the next two
    target_params: dict[str, Any]
    opt_state: dict[str, optax.OptState]
    noise: Array  # [env, action]


class DDPG(ReplayOptions):
    """A deterministic actor that climbs a critic, which learns from replay."""

    name = "ddpg"
    traced = ("gamma", "learning_rate", "critic_learning_rate", "tau", "noise_sigma")
    replaceable = ("network", "optimizer", "loss")
    of_network = (*ReplayOptions.of_network, "action_layer")

    critic_learning_rate: Positive | None = None
    """The critic's own learning rate. none uses learning_rate."""
    critic_hidden_sizes: LayerSizes | None = None
    """The critic's own layer widths. none uses hidden_sizes, or 256 after your own network."""
    critic_weight_decay: NonNegative = 0.0
    """Strength of an L2 penalty on the critic's parameters."""
    action_layer: Whole = 0
    """Hidden layers of the critic that come before the action joins."""
    tau: Annotated[Proportion, Field(gt=0)] = 0.005
    """How far the target networks move towards the online ones after each update."""
    noise: Literal["gaussian", "ornstein-uhlenbeck"] = "gaussian"
    """Exploration noise: independent at each step, or correlated within an episode."""
    noise_sigma: NonNegative = 0.1
    """Standard deviation of each step's fresh noise, in halves of the action's range."""
    noise_theta: Proportion = 0.15
    """Share of Ornstein-Uhlenbeck noise that decays at each step."""

    def idle(self) -> dict[str, str]:
        gaussian = {"noise_theta": "unless noise is ornstein-uhlenbeck"}
        return super().idle() | (gaussian if self.noise == "gaussian" else {})

    def build(self, task: Task) -> Agent:
        actions = require_actions(self, task.spec, ContinuousActions)
        networks = self._networks(task, actions.size)
        optimizers = {
            "actor": Optimizer(self, task),
            "critic": Optimizer(self, task, self.critic_learning_rate),
        }
        # Gaussian noise is Ornstein-Uhlenbeck noise that decays entirely at each step.
        theta = 1.0 if self.noise == "gaussian" else self.noise_theta

        def bind(params: dict[str, Any]) -> SimpleNamespace:
            return SimpleNamespace(**{name: Bound(networks[name], params[name]) for name in params})

        def init(key: Array) -> DDPGState:
            (actor_key, critic_key), observation = jax.random.split(key), task.spec.observations(1)
            params = {
                "actor": networks["actor"].init(actor_key, observation),
                "critic": networks["critic"].init(critic_key, observation, actions.zeros(1)),
            }
            opt_state = {name: optimizers[name].init(params[name]) for name in params}
            return DDPGState(params, params, opt_state, actions.zeros(task.num_envs))

        def policy(params: Any, observation: Array) -> Array:
            return bind(params).actor(observation)

        def value(params: Any, observation: Array) -> Array:
            return bind(params).critic(observation, policy(params, observation))

        def act(
            state: DDPGState, observation: Array, first: Array, step: Array, key: Array
        ) -> tuple[DDPGState, Array, tuple]:
            noise_key, uniform_key = jax.random.split(key)
            noise = ornstein_uhlenbeck(noise_key, state.noise, first, self.noise_sigma, theta)
            noisy = (policy(state.params, observation) + noise).clip(-1, 1)
            uniform = jax.random.uniform(uniform_key, noise.shape, jnp.float32, -1, 1)
            action = jnp.where(step < self.learning_starts, uniform, noisy)
            return state._replace(noise=noise), action, ()

        def learn(
            state: DDPGState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[DDPGState, Metrics]:
            sample_key, loss_key = jax.random.split(key)
            batch = self.sample(ring, sample_key)
            next_value = value(state.target_params, batch.next_observation)
            inputs = {"batch": batch, "target": bind(state.target_params), "key": loss_key}
            params, opt_state = dict(state.params), dict(state.opt_state)

            def loss(name: str, own_params: Any) -> tuple[Array, Metrics]:
                online = bind(params | {name: own_params})
                q = online.critic(batch.observation, batch.action)
                standard = {
                    "critic": losses.ddpg_critic(
                        q=q,
                        reward=batch.reward,
                        next_q=next_value,
                        terminated=batch.terminated,
                        gamma=batch.gamma,
                    ),
                    "actor": losses.ddpg_actor(
                        q=online.critic(batch.observation, online.actor(batch.observation))
                    ),
                }
                mean, metrics = objective(
                    self, standard, {"value": q}, name, online=online, step=step, **inputs
                )
                if name == "actor":
                    return mean, {}
                if decay := self.critic_weight_decay:
                    mean += decay / 2 * optax.tree.norm(own_params, squared=True)
                return mean, metrics

            # The critic goes first, and the actor climbs the updated one.
            metrics: Metrics = {}
            for name, prefix in ("critic", ""), ("actor", "actor_"):
                params[name], opt_state[name], own = optimizers[name].step(
                    partial(loss, name), params[name], opt_state[name], step
                )
                metrics = joined(metrics, {prefix + metric: x for metric, x in own.items()})
            target_params = optax.incremental_update(params, state.target_params, self.tau)
            return DDPGState(params, target_params, opt_state, state.noise), metrics

        return Agent(init, act, learn, policy, value, self.cadence(task), self.capacity(task))

    def _networks(self, task: Task, action_size: int) -> dict[str, nn.Module]:
        usual, layer = self.hidden_sizes, self.action_layer
        if self.network is not None:
            usual, layer = (256,), 0
        sizes = usual if self.critic_hidden_sizes is None else self.critic_hidden_sizes
        if layer >= len(sizes):
            raise UsageError(
                f"action_layer {layer} leaves none of the critic's {len(sizes)} hidden layers to "
                "see the action. Lower it, or add a layer to critic_hidden_sizes."
            )
        joint = dense_layers(self, task.spec, sizes[layer:])
        return {
            "actor": Network(torso(self, task.spec), DeterministicHead(action_size)),
            "critic": Critic(torso(self, task.spec, sizes[:layer]), joint),
        }
