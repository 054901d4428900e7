"""Twin delayed DDPG (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016)."""

from types import SimpleNamespace
from typing import Annotated, Any, Literal

import jax
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.exploration import gaussian, ornstein_uhlenbeck
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.diagnostics import saturated
from rljax.learning.families.actor_critic import ActorCritic
from rljax.learning.families.critic_options import ActorCriticOptions, Critics, Delay
from rljax.learning.objective import Loss, LossFunction
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss, unused
from rljax.learning.state import Report, State, Task
from rljax.networks import DeterministicHead
from rljax.options import NonNegative, Proportion, SmallCount
from rljax.replay import Transition, Transitions

_UNSMOOTHED = unused("while target_noise is 0", lambda options: not options.target_noise)
_CORRELATED = unused("unless noise is gaussian", lambda options: options.noise != "gaussian")
_GAUSSIAN = unused(
    "unless noise is ornstein-uhlenbeck", lambda options: options.noise == "gaussian"
)


class TD3(ActorCriticOptions):
    """A deterministic actor that climbs a critic, whose target is the lower of two, smoothed."""

    name = "td3"

    twin_critics: Annotated[bool, DEFINING] = True
    """Learn more than one critic, and take targets from the lowest."""
    num_critics: Annotated[Critics, needs("twin_critics")] = 2
    """Critics that learn side by side."""
    target_critics: Annotated[Critics | None, needs("twin_critics")] = None
    """So many of them, drawn at random, give a target by their lowest value. none takes all."""
    policy_delay: Annotated[Delay, DEFINING] = 2
    """Critic updates for each update of the actor and move of the target networks."""
    target_noise: Annotated[NonNegative, DEFINING, of_loss()] = 0.2
    """Standard deviation of the noise on a target's action, in halves of the action's range."""
    target_noise_clip: Annotated[NonNegative, of_loss(), _UNSMOOTHED] = 0.5
    """Limit of that noise."""
    noise: Literal["gaussian", "ornstein-uhlenbeck"] = "gaussian"
    """Exploration noise: independent at each step, or correlated within an episode."""
    noise_hold: Annotated[SmallCount, _CORRELATED] = 1
    """Hold exploration noise for up to so many steps: k of them in proportion to 1 / k²."""
    noise_sigma: Traced[NonNegative] = 0.1
    """Standard deviation of each step's fresh noise, in halves of the action's range."""
    noise_theta: Annotated[Proportion, _GAUSSIAN] = 0.15
    """Share of Ornstein-Uhlenbeck noise that decays at each step."""

    def build(self, task: Task) -> TD3Agent:
        return TD3Agent(self, task)


class DDPG(TD3):
    """TD3 with one critic, no delay and no smoothing."""

    name = "ddpg"

    twin_critics: bool = False
    """Learn more than one critic, and take targets from the lowest."""
    policy_delay: Delay = 1
    """Critic updates for each update of the actor and move of the target networks."""
    target_noise: NonNegative = 0.0
    """Standard deviation of the noise on a target's action, in halves of the action's range."""


class TD3Agent(Agent):
    """A round is `policy_delay` updates of the critics and one of the actor, so none branches."""

    model: ActorCritic
    sampler: Transitions

    def __init__(self, options: TD3, task: Task) -> None:
        critics = options.num_critics if options.twin_critics else 1
        self.model = ActorCritic(
            options, task, DeterministicHead, critics, targets=("actor", "encoder")
        )
        self.sampler = options.sampler(task, options.policy_delay)
        self.options, self.task = options, task
        self._holds = options.noise == "gaussian" and options.noise_hold > 1
        self.carry_size = options.held_size(task) if self._holds else self.model.actions.size

    def greedy(self, params: Any, observed: Observed) -> Choice:
        online = self.model.online(params)
        action = online.actor(observed.observation)
        return Choice(action, online.critic(observed.observation, action))

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        options, (noise_key, uniform_key) = self.options, jax.random.split(key)
        if self._holds:
            noise, carry = options.unit_noise(self.task, observed, noise_key)
            noise *= hyper.noise_sigma
        else:  # Gaussian noise is Ornstein-Uhlenbeck noise that decays entirely at each step
            theta = 1.0 if options.noise == "gaussian" else options.noise_theta
            noise = carry = ornstein_uhlenbeck(
                noise_key, observed.carry, observed.first, hyper.noise_sigma, theta
            )
        action = (self.model.online(params).actor(observed.observation) + noise).clip(-1, 1)
        return Choice(options.warm_up(self.task, action, hyper, uniform_key), carry=carry)

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        """The target critics' values of the target actor's next action, smoothed."""
        target, limit = self.model.target_subset(state, keys[1]), self.options.target_noise_clip
        action = target.actor(batch.next_observation)
        if self.options.target_noise:
            noise = gaussian(keys[0], action.shape, self.options.target_noise).clip(-limit, limit)
            action = (action + noise).clip(-1, 1)
        return state, self.model.later(target, batch, action)

    def objectives(self, batch: Transition, later: Any, hyper: Hyper) -> dict[str, LossFunction]:
        def critic(online: SimpleNamespace) -> Loss:
            return self.model.critic_loss(online, batch, later, hyper)

        def actor(online: SimpleNamespace) -> Loss:
            action = self.model.actor_output(online, batch)
            each = losses.ddpg_actor(q=online.critic(batch.observation, action))
            return Loss(each, diagnostics={"saturated": saturated(action)})

        return {"critic": critic, "actor": actor}

    def update(
        self, state: State, batch: Transition, later: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        objectives = self.objectives(batch, later, hyper)
        return self.model.descend(state, objectives, batch, hyper, key, part="critic")

    def finish(
        self, state: State, batch: Transition, later: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        objectives = self.objectives(batch, later, hyper)
        state, report = self.model.descend(state, objectives, batch, hyper, key, part="actor")
        return self.model.follow(state, hyper.tau), report
