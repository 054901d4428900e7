"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from collections.abc import Mapping
from functools import partial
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
from rljax.learning.diagnostics import saturated
from rljax.learning.families.actor_critic import ActorCritic, values
from rljax.learning.families.critic_options import ActorCriticOptions, Delay
from rljax.learning.objective import Loss
from rljax.learning.options.marks import DEFINING, needs, unused
from rljax.learning.state import Report, State, Task
from rljax.networks import GaussianHead
from rljax.options import Positive, Real
from rljax.replay import Transition

_SMOOTH_HEAD = partial(GaussianHead, log_std_range=(-10.0, 2.0), smooth=True)
_ENTROPY = unused("beside target_entropy", lambda options: options.target_entropy is not None)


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
    target_sigma: Annotated[Positive | None, DEFINING, needs("learn_temperature"), _ENTROPY] = None
    """Aim for the entropy of a Gaussian with this deviation, unless target_entropy is set."""
    smooth_log_std: Annotated[bool, DEFINING] = False
    """Squash the log standard deviation into -10 to 2, in place of clipping it to -20 to 2."""
    policy_delay: Annotated[Delay, DEFINING] = 1
    """Critic updates for each update of the actor and the temperature."""

    def build(self, task: Task) -> SACAgent:
        return SACAgent(self, task)

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A fixed temperature that the user gives is in the env's units, unless they ask."""
        is_fixed = "temperature" in given and not self.learn_temperature
        if is_fixed and self.normalize_rewards and not given.get("normalize_rewards"):
            in_env_units = {"normalize_rewards": False}
            return self.model_copy(update=in_env_units).implied_by(given) | in_env_units
        return super().implied_by(given)

    def wanted_entropy(self, size: int) -> float:
        """Of an action with `size` dimensions."""
        if self.target_entropy is not None:
            return self.target_entropy
        if self.target_sigma is None:
            return -size
        return size * math.log(math.sqrt(2 * math.pi * math.e) * self.target_sigma)

    def unearned_value(self, task: Task, horizon: float, metrics: Mapping[str, Any]) -> float:
        """The entropy's bonus, at a few nats for each dimension of the action."""
        size = require_actions(self, task.spec, ContinuousActions).size
        temperature = max(self.temperature, metrics["temperature"] or 0)
        bonus = temperature * max(2 * size, abs(self.wanted_entropy(size)))
        return super().unearned_value(task, horizon, metrics) + horizon * bonus


class SACAgent(Agent):
    """The "temperature" in its `params` is the logarithm."""

    model: ActorCritic

    def __init__(self, options: SAC, task: Task) -> None:
        self.model = ActorCritic(
            options,
            task,
            _SMOOTH_HEAD if options.smooth_log_std else GaussianHead,
            options.num_critics,
            targets=("encoder",),
            temperature=math.log(options.temperature),
        )
        self.sampler = options.sampler(task, options.policy_delay)
        self.options, self.task, self.carry_size = options, task, options.held_size(task)

    def value(self, online: SimpleNamespace, observation: Any, action: Array) -> Array:
        """The lowest critic's, or as in REDQ (Chen et al., 2021), the mean if targets draw some."""
        q = values(online, observation, action)
        return q.mean(-1) if self.model.draws_critics else q.min(-1)

    def greedy(self, params: Any, observed: Observed) -> Choice:
        online = self.model.online(params)
        action = jnp.tanh(online.actor(observed.observation)[0])
        return Choice(action, self.value(online, observed.observation, action))

    def sample(self, params: Any, observed: Observed, key: PRNGKey) -> Choice:
        noise = jax.random.normal(key, (len(observed.first), self.model.actions.size), jnp.float32)
        action, _ = _squashed(self.model.online(params).actor(observed.observation), noise)
        return self.greedy(params, observed)._replace(action=action)

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        draw_key, uniform_key = jax.random.split(key)
        noise, held = self.options.unit_noise(self.task, observed, draw_key)
        action, _ = _squashed(self.model.online(params).actor(observed.observation), noise)
        return Choice(self.options.warm_up(self.task, action, hyper, uniform_key), carry=held)

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        """The actor stands still until a round's end, so one pass gives all its next actions."""
        next_noise, noise = (
            jax.random.normal(key, batch.action.shape, jnp.float32) for key in keys
        )
        actor = self.model.online(state.params).actor
        action, log_prob = _squashed(actor(batch.next_observation), next_noise)
        return state, {"next_action": action, "next_log_prob": log_prob, "actor_noise": noise}

    def objectives(
        self, state: State, batch: Transition, draws: Any, hyper: Hyper, key: PRNGKey
    ) -> dict:
        alpha = jnp.exp(state.params["temperature"])

        def critic(online: SimpleNamespace) -> Loss:
            target = self.model.target_subset(state, key)
            later = self.model.later(target, batch, draws["next_action"])
            bonus = -alpha * draws["next_log_prob"]
            loss = self.model.critic_loss(online, batch, later, hyper, bonus)
            return loss._replace(each=loss.each / 2)

        def drawn(online: SimpleNamespace) -> tuple[Array, Array]:
            return _squashed(self.model.actor_output(online, batch), draws["actor_noise"])

        def actor(online: SimpleNamespace) -> Loss:
            action, log_prob = drawn(online)
            q = self.value(online, batch.observation, action)
            each = losses.sac_actor(q1=q, q2=q, log_prob=log_prob, temperature=alpha)
            return Loss(each, diagnostics={"entropy": -log_prob, "saturated": saturated(action)})

        def temperature(online: SimpleNamespace) -> Loss:
            each = losses.sac_temperature(
                log_temperature=online.temperature,
                log_prob=drawn(online)[1],
                target_entropy=self.options.wanted_entropy(self.model.actions.size),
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


def _squashed(output: tuple[Array, Array], noise: Array) -> tuple[Array, Array]:
    """The action that standard normal `noise` gives, and its log-probability."""
    mean, log_std = output
    unsquashed = mean + jnp.exp(log_std) * noise
    return jnp.tanh(unsquashed), losses.tanh_gaussian_log_prob(mean, log_std, unsquashed)
