"""The intrinsic curiosity module (Pathak et al., 2017)."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from rljax import losses
from rljax.envs import Actions, ContinuousActions
from rljax.learning.custom.custom_term import Term
from rljax.learning.families.policy_network import softmax_of
from rljax.networks import MLP, QHead
from rljax.replay import Transition

_FORWARD_SHARE = 0.2  # of the loss, as in the paper


class Curiosity(Term):
    """Learns an encoding that tells which action was taken, and to predict its next value."""

    encoder: nn.Module
    size: int
    actions: Actions
    strength: ClassVar[str] = "curiosity_strength"

    def __call__(self, batch: Transition) -> Array:
        error, inverse_loss = self.errors(batch)
        return _FORWARD_SHARE * error + (1 - _FORWARD_SHARE) * inverse_loss

    def reward(self, batch: Transition) -> Array:
        return self.errors(batch)[0]

    @nn.compact
    def errors(self, batch: Transition) -> tuple[Array, Array]:
        """How badly each step's next encoding was predicted, and how badly its action."""
        action, ends = batch.action, (batch.observation, batch.next_observation)
        both = jax.tree.map(lambda *pair: jnp.concatenate(pair), *ends)
        codes = self.encoder(both).astype(jnp.float32)
        # At one length, a familiar state cannot seem surprising just because its code has grown.
        now, then = jnp.split(jax.nn.standardize(codes), 2)
        hidden = MLP((self.size,))(jnp.concatenate([now, then], -1))
        if not isinstance(self.actions, ContinuousActions):
            guess = softmax_of(self.actions, QHead(self.actions.count)(hidden))
            inverse_loss = -guess.log_prob(action)
            action = jax.nn.one_hot(action, guess.logits.shape[-1]).reshape(len(action), -1)
        else:
            action = action.clip(-1, 1)
            inverse_loss = losses.l2_loss(QHead(self.actions.size)(hidden), action).sum(-1)
        # Were the encoding trained to be predictable, it would shrink to a point.
        now, then = lax.stop_gradient((now, then))
        predicted = QHead(now.shape[-1])(MLP((self.size,))(jnp.concatenate([now, action], -1)))
        return losses.l2_loss(predicted, then).mean(-1), inverse_loss
