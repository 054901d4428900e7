"""Parallelised Q-learning (Gallici et al., 2025)."""

from dataclasses import replace
from typing import Annotated, Any

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.hyper import Hyper
from rljax.learning.agent import Choice, Observed
from rljax.learning.bound import Bound
from rljax.learning.families.atoms import HL_GAUSS, HLGaussOptions
from rljax.learning.families.q_agent import QAgent
from rljax.learning.families.q_values import q_loss
from rljax.learning.families.rollout_options import RolloutOptions
from rljax.learning.model import Model
from rljax.learning.objective import Loss
from rljax.learning.options.marks import DEFINING, Traced, of_loss
from rljax.learning.state import Report, State, Task
from rljax.losses.actions import pick
from rljax.options import Positive, Proportion
from rljax.replay import Rollout, Transition


class PQN(HLGaussOptions, RolloutOptions):
    """Q(lambda) on fresh rollouts, with LayerNorm in place of replay and a target network."""

    name = "pqn"

    layer_norm: bool = True
    """Normalise each hidden layer."""
    huber_delta: Annotated[Positive | None, DEFINING, of_loss(), HL_GAUSS] = None
    """Errors beyond this count linearly. none gives the squared error."""
    q_lambda: Annotated[Traced[Proportion], of_loss("returns")] = 0.65
    """How far targets follow the rollout's rewards. 0 is one-step Q-learning."""

    def build(self, task: Task) -> PQNAgent:
        return PQNAgent(self, task)


class PQNAgent(QAgent):
    options: PQN

    def __init__(self, options: PQN, task: Task) -> None:
        network = options.q_network(task.spec)
        super().__init__(options, Model(options, task, network, has_target=False))
        sampler = options.sampler(task, options.sequence_length if self.recurrent else 1)
        self.sampler = replace(sampler, recalls=self.recurrent)

    def q_values(self, network: Bound, observation: Any) -> Array:
        return self.options.mean_of(network(observation))

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        """It notes the state's value, so targets need no pass of their own."""
        choice = super().act(params, observed, hyper, key)
        extras = choice.extras | {"value": choice.value} if self.recurrent else choice.value
        return choice._replace(extras=extras)

    def prepare(
        self, state: State, rollout: Rollout, hyper: Hyper, keys: Array
    ) -> tuple[State, Array]:
        discount = jnp.where(rollout.terminated, 0, hyper.gamma)
        next_value = rollout.next_extras["value"] if self.recurrent else rollout.next_extras
        return state, losses.lambda_returns(
            rollout.reward, discount, next_value, hyper.q_lambda, truncated_t=rollout.last
        )

    def update(
        self, state: State, batch: Transition, returns: Array, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        options = self.options

        def loss(online: Bound) -> Loss:
            output = online(batch.observation)
            q = options.mean_of(output)
            error = returns - losses.select(q, batch.action)
            if options.hl_gauss:
                logits = pick(output, batch.action, -2)
                each = losses.hl_gauss_loss(options.atoms, logits, returns, hyper.hl_gauss_sigma)
            else:
                each = losses.error_loss(error, options.huber_delta)
            return q_loss(each, q, error, batch)

        return self.model.descend(state, loss, batch, hyper, key, returns=returns)
