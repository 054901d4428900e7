"""Parallelised Q-learning (Gallici et al., 2025)."""

from typing import Annotated, Any

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.envs import DiscreteActions
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.architecture import require_actions, torso
from rljax.learning.bound import Bound
from rljax.learning.families.q_values import QOptions, best_choice, explore, q_loss
from rljax.learning.families.rollout_options import RolloutOptions
from rljax.learning.model import Model
from rljax.learning.objective import Loss
from rljax.learning.options.marks import DEFINING, Traced, of_loss
from rljax.learning.state import Report, State, Task
from rljax.networks import Network, QHead
from rljax.options import Positive, Proportion
from rljax.replay import Rollout, Transition


class PQN(QOptions, RolloutOptions):
    """Q(lambda) on fresh rollouts, with LayerNorm in place of replay and a target network."""

    name = "pqn"

    layer_norm: bool = True
    """Normalise each hidden layer."""
    dueling: Annotated[bool, DEFINING] = False
    """Learn a state value and advantages apart (Wang et al., 2016)."""
    huber_delta: Annotated[Positive | None, DEFINING, of_loss()] = None
    """Errors beyond this count linearly. none gives the squared error."""
    q_lambda: Annotated[Traced[Proportion], of_loss("returns")] = 0.65
    """How far targets follow the rollout's rewards. 0 is one-step Q-learning."""

    def build(self, task: Task) -> PQNAgent:
        return PQNAgent(self, task)


class PQNAgent(Agent):
    def __init__(self, options: PQN, task: Task) -> None:
        actions = require_actions(options, task.spec, DiscreteActions)
        network = Network(torso(options, task.spec), QHead(actions.count, options.dueling))
        self.model = Model(options, task, network, has_target=False)
        self.options, self.sampler = options, options.sampler(task)
        self.carry_size = options.carry_size

    def greedy(self, params: Any, observed: Observed) -> Choice:
        return best_choice(self.model.online(params)(observed.observation), observed.observation)

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        """It notes the state's value, so targets need no pass of their own."""
        q = self.model.online(params)(observed.observation)
        choice = explore(self.options, q, observed, hyper, key)
        return choice._replace(extras=choice.value)

    def prepare(
        self, state: State, rollout: Rollout, hyper: Hyper, keys: Array
    ) -> tuple[State, Array]:
        discount, next_value = jnp.where(rollout.terminated, 0, hyper.gamma), rollout.next_extras
        return state, losses.lambda_returns(
            rollout.reward, discount, next_value, hyper.q_lambda, truncated_t=rollout.last
        )

    def update(
        self, state: State, batch: Transition, returns: Array, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        def loss(online: Bound) -> Loss:
            q = online(batch.observation)
            error = returns - losses.select(q, batch.action)
            return q_loss(losses.error_loss(error, self.options.huber_delta), q, error, batch)

        return self.model.descend(state, loss, batch, hyper, key, returns=returns)
