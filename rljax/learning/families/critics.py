"""What agents with continuous actions and critics that learn from replay share."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.learning.agent import Cadence, Metrics, Task
from rljax.learning.agent_options import LayerSizes
from rljax.learning.architecture import AFTER_CUSTOM_NETWORK, dense_layers, require_actions, torso
from rljax.learning.families.replay_options import ReplayOptions
from rljax.learning.objective import Bound, Objective, prefixed
from rljax.learning.optimizer import Optimizer
from rljax.networks import Critic, Network
from rljax.options import NonNegative, Positive, Proportion, Whole


class Learner(NamedTuple):
    params: dict[str, Any]  # of the "actor", the list of each "critic", and any other part
    opt_state: dict[str, optax.OptState]


class ActorCriticOptions(ReplayOptions):
    traced: ClassVar[tuple[str, ...]] = (*ReplayOptions.traced, "critic_learning_rate", "tau")
    replaceable = ("network", "optimizer", "loss")
    of_network = (*ReplayOptions.of_network, "action_layer", "critic_layer_norm")

    critic_learning_rate: Positive | None = None
    """The critic's own learning rate. none uses learning_rate."""
    critic_hidden_sizes: LayerSizes | None = None
    """The critic's own layer widths. none uses hidden_sizes, or 256 after your own network."""
    critic_layer_norm: bool = False
    """Normalise the critic's hidden layers, even without layer_norm."""
    critic_weight_decay: NonNegative = 0.0
    """Strength of an L2 penalty on the critic's parameters."""
    action_layer: Whole = 0
    """Hidden layers of the critic that come before the action joins."""
    tau: Annotated[Proportion, Field(gt=0)] = 0.005
    """How far the target networks move towards the online ones at each move."""

    def published(self) -> dict[str, Any]:
        return super().published() | {"critic_layer_norm": False}

    def single_updates(self, task: Task) -> Cadence:
        """`cadence`, with a round for each of its updates."""
        start, rate, updates = self.cadence(task)
        return Cadence(start, rate * updates, 1)

    def warm_up(self, task: Task, key: Array, action: Array, step: Array) -> Array:
        """`action`, or a uniform one before learning starts."""
        uniform = jax.random.uniform(key, action.shape, jnp.float32, -1, 1)
        return jnp.where(self.warming_up(task, step), uniform, action)


class ActorCritic:
    """An actor with the head that `make_head(action_size)` gives, its critics and optimisers."""

    def __init__(
        self,
        options: ActorCriticOptions,
        task: Task,
        make_head: Callable[[int], nn.Module],
        critics: int,
    ) -> None:
        self.actions = require_actions(options, task.spec, ContinuousActions)
        self._options, self._task, self._critics = options, task, critics
        self._actor = Network(torso(options, task.spec), make_head(self.actions.size))
        self._critic = _critic(options, task)

    def init(self, key: Array, **others: Array) -> Learner:
        observation, action = self._task.spec.observations(1), self.actions.zeros(1)
        actor_key, *keys = jax.random.split(key, 1 + self._critics)
        critics = [self._critic.init(key, observation, action) for key in keys]
        params = {"actor": self._actor.init(actor_key, observation), "critic": critics, **others}
        return Learner(params, {name: self._optimizer(name).init(params[name]) for name in params})

    def bind(self, params: Mapping[str, Any]) -> SimpleNamespace:
        """`actor`, `critic` and `critic2`, which is `critic` again if there is only one."""
        first, last = (Bound(self._critic, params["critic"][index]) for index in (0, -1))
        bound = {"actor": Bound(self._actor, params["actor"]), "critic": first, "critic2": last}
        return SimpleNamespace(**{**params, **bound})

    def descend(
        self,
        name: str,
        learner: Learner,
        standard: Callable[[SimpleNamespace], dict[str, Array]],
        **inputs: Any,
    ) -> tuple[Learner, Metrics]:
        """One step of the part `name` on its entry of `standard(online)`, or of the user's loss."""

        def loss(own_params: Any) -> tuple[Array, Metrics]:
            online, batch = self.bind(learner.params | {name: own_params}), inputs["batch"]
            objective = Objective(self._options, standard(online), name, online=online, **inputs)
            mean, metrics = objective.mean(
                {"value": online.critic(batch.observation, batch.action)}
            )
            if name != "critic":
                return mean, {}
            if decay := self._options.critic_weight_decay:
                mean += decay / 2 * optax.tree.norm(own_params, squared=True)
            return mean, metrics

        params, opt_state, metrics = self._optimizer(name).step(
            loss, learner.params[name], learner.opt_state[name], inputs["step"]
        )
        learner = Learner(learner.params | {name: params}, learner.opt_state | {name: opt_state})
        return learner, metrics if name == "critic" else prefixed(name, metrics)

    def _optimizer(self, name: str) -> Optimizer:
        own_rate = self._options.critic_learning_rate if name == "critic" else None
        return Optimizer(self._options, self._task, own_rate)


def _critic(options: ActorCriticOptions, task: Task) -> Critic:
    usual, layer = options.hidden_sizes, options.action_layer
    if options.network is not None:
        usual, layer = AFTER_CUSTOM_NETWORK, 0
    sizes = usual if options.critic_hidden_sizes is None else options.critic_hidden_sizes
    if layer >= len(sizes):
        raise UsageError(
            f"action_layer {layer} leaves none of the critic's {len(sizes)} hidden layers to "
            "see the action. Lower it, or add a layer to critic_hidden_sizes."
        )
    own = options.model_copy(update={"layer_norm": options.layer_norm or options.critic_layer_norm})
    return Critic(torso(own, task.spec, sizes[:layer]), dense_layers(own, task.spec, sizes[layer:]))
