"""A model of several parts: an actor, its critics, and perhaps an encoder that they share."""

from collections.abc import Callable, Collection
from types import SimpleNamespace
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.learning.architecture import (
    AFTER_CUSTOM_NETWORK,
    dense_layers,
    has_convolutions,
    require_actions,
    torso,
)
from rljax.learning.bound import Bound
from rljax.learning.custom.custom_network import CustomCritic, CustomTorso, make_network
from rljax.learning.families.critic_options import ActorCriticOptions
from rljax.learning.model import Model
from rljax.learning.optimizer import Optimizer
from rljax.learning.state import State, Task
from rljax.networks import Critic, Network
from rljax.replay import Transition
from rljax.streams import Purpose, key_for


class ActorCritic(Model):
    """Its `params` are a dict: the "actor", a list for the "critic", and any other parts.

    Bound, it has `actor`, `critics`, and the first two of those as `critic` and `critic2`.
    """

    main = "critic"
    options: ActorCriticOptions

    def __init__(
        self,
        options: ActorCriticOptions,
        task: Task,
        make_head: Callable[[int], nn.Module],
        critics: int,
        *,
        target_actor: bool,
        **numbers: float,
    ) -> None:
        """`make_head(action_size)` gives the actor's. `numbers` are further parts to be learned."""
        self.actions = require_actions(options, task.spec, ContinuousActions)
        super().__init__(options, task, _critic(options, task))
        self._encoder = _shared_encoder(options, task)
        self._actor = Network(_torso(options, task), make_head(self.actions.size))
        self._critics, self._target_actor, self._numbers = critics, target_actor, numbers
        self._drawn = options.target_critics or critics
        if self._drawn > critics:
            raise UsageError(f"target_critics {self._drawn} is more than the {critics} there are.")

    @property
    def draws_critics(self) -> bool:
        return self._drawn < self._critics

    def target_subset(self, state: State, key: PRNGKey) -> SimpleNamespace:
        """The target networks, with only `target_critics` of the critics, drawn at random."""
        parts = self._target_params(state)
        if self.draws_critics:
            order = jax.random.permutation(key_for(Purpose.SUBSET, key), self._critics)
            parts["critic"] = [
                jax.tree.map(lambda *each, i=i: lax.select_n(i, *each), *parts["critic"])
                for i in order[: self._drawn]
            ]
        return self.online(parts)

    def last_layers(self, params: Any, batch: Transition) -> dict[str, Array]:
        online = self.online(params)
        return {
            "": online.critic.features(batch.observation, batch.action),
            "actor_": online.actor.features(batch.observation),
        }

    def _draw(self, key: PRNGKey) -> dict[str, Any]:
        seen, action = self.task.spec.observations(1), self.actions.zeros(1)
        keys, parts = jax.random.split(key, 2 + self._critics), {}
        if self._encoder is not None:
            seen, parts["encoder"] = self._encoder.init_with_output(keys[-1], seen)
        return parts | {
            "actor": self._actor.init(keys[0], seen),
            "critic": [self.network.init(key, seen, action) for key in keys[1:-1]],
            **{name: jnp.float32(value) for name, value in self._numbers.items()},
        }

    def _parts(self, whole: Any) -> dict[str, Any]:
        return dict(whole)

    def _whole(self, parts: dict[str, Any]) -> Any:
        return parts

    def _bind(
        self,
        parts: dict[str, Any],
        noise_key: PRNGKey | None,
        training: Collection[str] = (),
        dropout_key: PRNGKey | None = None,
        context: tuple = (),
    ) -> dict[str, Any]:
        def bind(name: str, module: nn.Module, variables: Any, number: int) -> Bound:
            if dropout_key is None or name not in training:
                return Bound(module, variables, noise_key)
            return Bound(module, variables, noise_key, jax.random.fold_in(dropout_key, number))

        actor = bind("actor", self._actor, parts["actor"], 0)
        critics = [bind("critic", self.network, x, 2 + i) for i, x in enumerate(parts["critic"])]
        bound: dict[str, Any] = parts | {"actor": actor, "critic": critics}
        if self._encoder is not None:
            bound["encoder"] = bind("encoder", self._encoder, parts["encoder"], 1)
            encode = _once_for_each(bound["encoder"])
            actor.prepare = lambda observation: (lax.stop_gradient(encode(observation)),)
            for critic in critics:
                critic.prepare = lambda observation, action: (encode(observation), action)
        return bound

    def _view(self, bound: dict[str, Any]) -> SimpleNamespace:
        critics = bound["critic"]
        first_two = {"critic": critics[0], "critic2": critics[:2][-1]}
        return SimpleNamespace(**bound | first_two, critics=critics)

    def _followed(self, params: Any) -> Any:
        names = "critic", "encoder", *["actor"] * self._target_actor
        return {name: part for name, part in params.items() if name in names}

    def _moving_with(self, part: str) -> list[str]:
        return [part, "encoder"] if part == "critic" and self._encoder is not None else [part]

    def _optimizer(self, part: str) -> Optimizer:
        own = part in ("critic", "encoder") and self.options.critic_learning_rate is not None
        return Optimizer(
            self.options, self.task, "critic_learning_rate" if own else "learning_rate"
        )

    def _penalty(self, part: str, params: Any) -> ArrayLike:
        decay = self.options.critic_weight_decay
        return (
            decay / 2 * optax.tree.norm(params, squared=True) if decay and part == "critic" else 0
        )


def values(networks: SimpleNamespace, observation: Any, action: Array) -> Array:
    """Each critic's, `[batch, critics]`."""
    return jnp.stack([critic(observation, action) for critic in networks.critics], -1)


def _once_for_each(encoder: Bound) -> Callable[[Any], Array]:
    """So that one pass over a batch, and one back, serves all critics."""
    done: dict[int, tuple[Any, Array]] = {}  # each batch is kept, or another might get its id

    def encode(observation: Any) -> Array:
        if id(observation) not in done:
            done[id(observation)] = observation, encoder(observation)
        return done[id(observation)][1]

    return encode


def _shared_encoder(options: ActorCriticOptions, task: Task) -> nn.Module | None:
    if not options.shared_encoder:
        return None
    if options.network is None and not has_convolutions(task.spec):
        raise UsageError(
            f"shared_encoder has no effect on {task.spec.name}, which shows no pictures, "
            "unless you give a network to share."
        )
    return torso(options, task.spec, ())


def _torso(
    options: ActorCriticOptions, task: Task, sizes: tuple[int, ...] | None = None
) -> nn.Module:
    """What a part has of its own: a whole torso, or the dense layers after a shared encoder."""
    if not options.shared_encoder:
        return torso(options, task.spec, sizes)
    return dense_layers(options, task.spec, _usual_sizes(options) if sizes is None else sizes)


def _usual_sizes(options: ActorCriticOptions) -> tuple[int, ...]:
    return options.hidden_sizes if options.network is None else AFTER_CUSTOM_NETWORK


def _critic(options: ActorCriticOptions, task: Task) -> nn.Module:
    if options.critic_network is not None:
        arguments = options.critic_network_options
        network = make_network(options.critic_network, arguments, "critic_network_options")
        return CustomCritic(CustomTorso(network, takes_stacks=not options.shared_encoder))
    layer, sizes = (
        options.action_layer if options.network is None else 0,
        options.critic_hidden_sizes,
    )
    sizes = _usual_sizes(options) if sizes is None else sizes
    if layer >= len(sizes):
        raise UsageError(
            f"action_layer {layer} leaves none of the critic's {len(sizes)} hidden layers to "
            "see the action. Lower it, or add a layer to critic_hidden_sizes."
        )
    own = options.model_copy(update={"layer_norm": options.layer_norm or options.critic_layer_norm})
    return Critic(_torso(own, task, sizes[:layer]), dense_layers(own, task.spec, sizes[layer:]))
