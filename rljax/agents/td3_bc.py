"""TD3 with behaviour cloning, for offline learning (Fujimoto and Gu, 2021)."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Annotated, Any

import jax.numpy as jnp
from jax import lax

from rljax import losses
from rljax.agents.td3 import TD3, TD3Agent
from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.objective import Loss, LossFunction
from rljax.learning.options.marks import Traced, of_loss
from rljax.learning.state import Task
from rljax.options import NonNegative
from rljax.replay import Transition

_OF_PLAYING = (
    *("buffer_size", "learning_starts", "steps_per_update", "reset_every"),
    *("noise", "noise_hold", "noise_sigma", "noise_theta"),
)


class TD3BC(TD3):
    """TD3 on a dataset alone, whose actor also stays close to the actions in the data."""

    name = "td3-bc"
    offline = True
    sized_by = "dataset"

    q_weight: Annotated[Traced[NonNegative], of_loss()] = 2.5
    """The paper's alpha: the weight of the critic's value beside cloning. 0 only clones."""

    def unused(self) -> dict[str, str]:
        return super().unused() | dict.fromkeys(_OF_PLAYING, "offline, where no env is played")

    def check(self, task: Task) -> None:
        super().check(task)
        if not task.data_rows:
            raise UsageError(f"{self.label()} learns from data alone. Give it a dataset.")

    def build(self, task: Task) -> TD3BCAgent:
        return TD3BCAgent(self, task)


class TD3BCAgent(TD3Agent):
    options: TD3BC

    def __init__(self, options: TD3BC, task: Task) -> None:
        super().__init__(options, task)
        at_once = self.sampler.cadence._replace(start=0)
        self.sampler = replace(self.sampler, capacity=task.data_rows, cadence=at_once)

    def objectives(self, batch: Transition, later: Any, hyper: Hyper) -> dict[str, LossFunction]:
        def actor(online: SimpleNamespace) -> Loss:
            action = self.model.actor_output(online, batch)
            q = online.critic(batch.observation, action)
            magnitude = lax.stop_gradient(losses.masked_mean(jnp.abs(q), batch.weight > 0))
            cloning = jnp.square(action - batch.action).mean(1)
            each = cloning - hyper.q_weight * q / jnp.where(magnitude > 0, magnitude, 1)
            return Loss(each, diagnostics={"cloning_error": cloning})

        return super().objectives(batch, later, hyper) | {"actor": actor}
