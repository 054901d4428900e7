"""Deep deterministic policy gradient (Lillicrap et al., 2016)."""

from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from rljax import losses
from rljax.agents.agent import Agent, LayerSizes, Metrics, Task
from rljax.agents.architecture import require_actions, torso_arguments
from rljax.agents.off_policy import ReplayOptions
from rljax.agents.optimizer import Optimizer
from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.exploration import ornstein_uhlenbeck
from rljax.networks import Actor, Critic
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

    critic_learning_rate: Positive | None = None
    """The critic's own learning rate. none uses learning_rate."""
    critic_hidden_sizes: LayerSizes | None = None
    """The critic's own layer widths. none uses hidden_sizes."""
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
    noise_theta: Proportion | None = None
    """Share of Ornstein-Uhlenbeck noise that decays at each step. none is 0.15."""

    def build(self, task: Task) -> Agent:
        actions = require_actions(self, task.spec, ContinuousActions)
        actor_net, critic_net = self._networks(task, actions.size)
        actor: Any = actor_net.apply
        critic: Any = critic_net.apply
        own_rate = self.critic_learning_rate
        optimizers = {
            "actor": Optimizer(self, task, self.learning_rate),
            "critic": Optimizer(self, task, self.learning_rate if own_rate is None else own_rate),
        }
        theta = self._theta()

        def init(key: Array) -> DDPGState:
            (actor_key, critic_key), observation = jax.random.split(key), task.spec.observations(1)
            params = {
                "actor": actor_net.init(actor_key, observation),
                "critic": critic_net.init(critic_key, observation, actions.zeros(1)),
            }
            opt_state = {name: optimizers[name].init(params[name]) for name in params}
            return DDPGState(params, params, opt_state, actions.zeros(task.num_envs))

        def policy(params: Any, observation: Array) -> Array:
            return actor(params["actor"], observation)

        def value(params: Any, observation: Array) -> Array:
            return critic(params["critic"], observation, policy(params, observation))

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
            batch = self.sample(ring, key)
            next_value = value(state.target_params, batch.next_observation)
            params, opt_state = dict(state.params), dict(state.opt_state)

            def critic_loss(critic_params: Any) -> tuple[Array, Metrics]:
                q = critic(critic_params, batch.observation, batch.action)
                error = losses.td_learning(q, batch.reward, batch.discount, next_value)
                loss = losses.masked_mean(jnp.square(error), batch.valid)
                if decay := self.critic_weight_decay:
                    loss += decay / 2 * optax.tree.norm(critic_params, squared=True)
                return loss, {"value": losses.masked_mean(q, batch.valid)}

            def actor_loss(actor_params: Any) -> tuple[Array, Metrics]:
                action = actor(actor_params, batch.observation)
                slope = jax.grad(lambda a: critic(params["critic"], batch.observation, a).sum())
                dqda = slope(jax.lax.stop_gradient(action))
                return losses.masked_mean(losses.dpg_loss(action, dqda), batch.valid), {}

            # The critic goes first, and the actor climbs the updated one.
            params["critic"], opt_state["critic"], metrics = optimizers["critic"].step(
                critic_loss, params["critic"], opt_state["critic"], step
            )
            params["actor"], opt_state["actor"], actor_metrics = optimizers["actor"].step(
                actor_loss, params["actor"], opt_state["actor"], step
            )
            target_params = optax.incremental_update(params, state.target_params, self.tau)
            metrics |= {f"actor_{name}": x for name, x in actor_metrics.items()}
            return DDPGState(params, target_params, opt_state, state.noise), metrics

        return Agent(init, act, learn, policy, value, self.cadence(task), self.capacity(task))

    def _networks(self, task: Task, action_size: int) -> tuple[Actor, Critic]:
        sizes = self.hidden_sizes if self.critic_hidden_sizes is None else self.critic_hidden_sizes
        if self.action_layer >= len(sizes):
            raise UsageError(
                f"action_layer {self.action_layer} leaves none of the critic's {len(sizes)} hidden "
                "layers to see the action. Lower it, or add a layer to critic_hidden_sizes."
            )
        torso = torso_arguments(self, task.spec)
        return (
            Actor(hidden_sizes=self.hidden_sizes, action_size=action_size, **torso),
            Critic(hidden_sizes=sizes, action_layer=self.action_layer, **torso),
        )

    def _theta(self) -> float:
        """Gaussian noise is Ornstein-Uhlenbeck noise that decays entirely at each step."""
        if self.noise == "ornstein-uhlenbeck":
            return 0.15 if self.noise_theta is None else self.noise_theta
        if self.noise_theta is not None:
            raise UsageError("noise_theta has no effect unless noise is ornstein-uhlenbeck.")
        return 1.0
