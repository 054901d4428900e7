"""DrQ-v2 (Yarats et al., 2022): DDPG from pixels."""

from types import SimpleNamespace
from typing import Annotated, Any

import jax
from chex import PRNGKey
from jax import Array, lax

from rljax import losses
from rljax.exploration import gaussian
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.diagnostics import saturated
from rljax.learning.families.actor_critic import ActorCritic, values
from rljax.learning.families.critic_options import ActorCriticOptions
from rljax.learning.families.replay_options import Shift, Steps
from rljax.learning.objective import Loss, LossFunction
from rljax.learning.options.agent_options import Encoder
from rljax.learning.options.marks import Scheduled, Traced, of_loss
from rljax.learning.state import Report, State, Task
from rljax.networks import DeterministicHead
from rljax.options import NonNegative, SmallCount
from rljax.replay import Transition


class DrQV2(ActorCriticOptions):
    """A deterministic actor and twin critics on one encoder, which sees shifted pictures."""

    name = "drqv2"

    encoder: Encoder = "drq"
    """The convolutions for images. small is that of data-efficient Rainbow."""
    shared_encoder: bool = True
    """One set of convolutions, or your network, serves actor and critics. The critics train it."""
    bottleneck: SmallCount | None = 50
    """The actor and each critic begin by narrowing that encoder's features to so many."""
    random_shift: Shift = 4
    """Move each picture that is learned from by up to so many pixels."""
    n_step: Scheduled[Steps] = 3
    """Rewards that a target sums before it bootstraps."""
    noise_sigma: Traced[NonNegative] = "linear(1, 0.1, 500000)"
    """Standard deviation of the noise on every action, in halves of the action's range."""
    noise_clip: Annotated[NonNegative, of_loss()] = 0.3
    """Limit of that noise on the actions that the critics are asked about."""

    def build(self, task: Task) -> DrQV2Agent:
        return DrQV2Agent(self, task)


class DrQV2Agent(Agent):
    """Only the critics have targets, which look through the online encoder."""

    model: ActorCritic

    def __init__(self, options: DrQV2, task: Task) -> None:
        self.model = ActorCritic(options, task, DeterministicHead, options.num_critics, targets=())
        self.options, self.task, self.sampler = options, task, options.sampler(task)
        self.carry_size = options.held_size(task)

    def greedy(self, params: Any, observed: Observed) -> Choice:
        online = self.model.online(params)
        action = online.actor(observed.observation)
        return Choice(action, values(online, observed.observation, action).min(-1))

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        noise_key, uniform_key = jax.random.split(key)
        noise, held = self.options.unit_noise(self.task, observed, noise_key)
        action = self.model.online(params).actor(observed.observation) + hyper.noise_sigma * noise
        action = self.options.warm_up(self.task, action.clip(-1, 1), hyper, uniform_key)
        return Choice(action, carry=held)

    def smoothed(self, action: Array, hyper: Hyper, key: PRNGKey) -> Array:
        """With clipped noise. The gradient passes through the action's bounds."""
        limit = self.options.noise_clip
        action += gaussian(key, action.shape, hyper.noise_sigma).clip(-limit, limit)
        return action + lax.stop_gradient(action.clip(-1, 1) - action)

    def prepare(
        self, state: State, batch: Transition, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        target = self.model.target_subset(state, keys[1])
        action = self.smoothed(target.actor(batch.next_observation), hyper, keys[0])
        return state, self.model.later(target, batch, action)

    def objectives(
        self, batch: Transition, later: Any, hyper: Hyper, key: PRNGKey
    ) -> dict[str, LossFunction]:
        def critic(online: SimpleNamespace) -> Loss:
            return self.model.critic_loss(online, batch, later, hyper)

        def actor(online: SimpleNamespace) -> Loss:
            action = self.model.actor_output(online, batch)
            q = values(online, batch.observation, self.smoothed(action, hyper, key)).min(-1)
            return Loss(losses.ddpg_actor(q=q), diagnostics={"saturated": saturated(action)})

        return {"critic": critic, "actor": actor}

    def update(
        self, state: State, batch: Transition, later: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        def with_encoder(state: State, source: State) -> State:
            own = {name: x for name, x in source.params.items() if name == "encoder"}
            return state._replace(params=state.params | own)

        objectives = self.objectives(batch, later, hyper, key)
        learned, report = self.model.descend(state, objectives, batch, hyper, key, part="critic")
        # The actor gets the features from before the critics' step, so one pass serves both.
        state, of_actor = self.model.descend(
            with_encoder(learned, state), objectives, batch, hyper, key, part="actor"
        )
        return self.model.follow(with_encoder(state, learned), hyper.tau), report.join(of_actor)
