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

from rljax import losses
from rljax.envs import ContinuousActions
from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.architecture import require_actions
from rljax.learning.bound import Bound
from rljax.learning.families.critic_networks import critic_network, own_torso, shared_encoder
from rljax.learning.families.critic_options import ActorCriticOptions
from rljax.learning.model import Model
from rljax.learning.objective import Loss
from rljax.learning.optimizer import Optimizer
from rljax.learning.state import State, Task
from rljax.networks import Network, with_unit_norms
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
        targets: tuple[str, ...],
        **numbers: float,
    ) -> None:
        """`make_head(action_size)` gives the actor's. `numbers` are further parts to be learned.

        The critics have targets, and so have the parts named in `targets`.
        """
        self.actions = require_actions(options, task.spec, ContinuousActions)
        super().__init__(options, task, critic_network(options, task))
        self._encoder = shared_encoder(options, task)
        self._actor = Network(own_torso(options, task), make_head(self.actions.size))
        self._critics, self._targets, self._numbers = critics, targets, numbers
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

    # BatchNorm would tell present steps from next ones by their statistics, if it saw them apart.
    # So with residual blocks, the next three methods pass both through a network as one batch.

    def later(self, target: SimpleNamespace, batch: Transition, action: Array) -> dict[str, Array]:
        """What `critic_loss` needs: the next `action`, and the `target` critics' outputs for it."""
        if not self.options.residual:
            outputs = self._outputs(target.critics, batch.next_observation, action)
            return {"action": action, "outputs": outputs}
        critics = [critic.on_batch_statistics() for critic in target.critics]
        outputs = self._outputs(critics, *_with_next(batch, action))
        return {"action": action, "outputs": outputs[len(action) :]}

    def critic_loss(
        self,
        online: SimpleNamespace,
        batch: Transition,
        later: dict[str, Array],
        hyper: Hyper,
        bonus: Array | None = None,
    ) -> Loss:
        """The sum over the critics. A `bonus` is added to the next state's value."""
        options, inputs = self.options, (batch.observation, batch.action)
        inputs = _with_next(batch, later["action"]) if options.residual else inputs
        outputs = self._outputs(online.critics, *inputs)[: len(batch.action)]
        step = {"reward": batch.reward, "terminated": batch.terminated, "gamma": batch.gamma}
        if options.has_atoms:
            step |= {} if bonus is None else {"next_bonus": bonus}
            each = losses.categorical_critic(
                logits=outputs, atoms=options.atoms, next_logits=later["outputs"], **step
            )
        else:
            next_q = later["outputs"] if bonus is None else later["outputs"] + bonus[:, None]
            each = losses.ensemble_critic(
                q=outputs, next_q=next_q, huber_delta=hyper.huber_delta, **step
            )
        return Loss(each, {"value": options.mean_of(outputs[:, 0])})

    def actor_output(self, online: SimpleNamespace, batch: Transition) -> Any:
        """For the batch's observations, as the actor's loss takes it."""
        if not self.options.residual:
            return online.actor(batch.observation)
        both, _ = _with_next(batch, batch.action)
        output = online.actor.on_batch_statistics()(both)
        return jax.tree.map(lambda x: x[: len(batch.action)], output)

    def _outputs(self, critics: list[Bound], observation: Any, action: Array) -> Array:
        """Values, `[batch, critics]`, or logits, `[batch, critics, atoms]`."""
        method = "logits" if self.options.has_atoms else "__call__"
        return jnp.stack([x.apply(method, *x.prepare(observation, action)) for x in critics], 1)

    def last_layers(self, params: Any, batch: Transition) -> dict[str, Array]:
        online = self.online(params)
        return {
            "": online.critic.features(batch.observation, batch.action),
            "actor_": online.actor.features(batch.observation),
        }

    def _draw(self, key: PRNGKey) -> dict[str, Any]:
        seen, action = self.task.spec.observations(1), self.actions.zeros(1)
        keys, parts = jax.random.split(key, 2 + self._critics), dict[str, Any]()
        if self._encoder is not None:
            seen, parts["encoder"] = self._encoder.init_with_output(keys[-1], seen)
        parts |= {
            "actor": self._actor.init(keys[0], seen),
            "critic": [self.network.init(key, seen, action) for key in keys[1:-1]],
            **{name: jnp.float32(value) for name, value in self._numbers.items()},
        }
        return {name: self._constrained(part) for name, part in parts.items()}

    def _constrained(self, part: Any) -> Any:
        if isinstance(part, list):
            return list(map(self._constrained, part))
        if not (self.options.unit_norm and isinstance(part, dict) and "params" in part):
            return part
        return part | {"params": with_unit_norms(part["params"])}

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
        return {name: x for name, x in params.items() if name in ("critic", *self._targets)}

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


def _with_next(batch: Transition, next_action: Array) -> tuple[Any, Array]:
    """The batch's observations and actions, and then the next ones."""
    now, later = (batch.observation, batch.action), (batch.next_observation, next_action)
    return jax.tree.map(lambda *pair: jnp.concatenate(pair), now, later)


def _once_for_each(encoder: Bound) -> Callable[[Any], Array]:
    """So that one pass over a batch, and one back, serves all critics."""
    done: dict[int, tuple[Any, Array]] = {}  # each batch is kept, or another might get its id

    def encode(observation: Any) -> Array:
        if id(observation) not in done:
            done[id(observation)] = observation, encoder(observation)
        return done[id(observation)][1]

    return encode
