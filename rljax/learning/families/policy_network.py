"""The network of a policy-gradient agent, and the distributions that it gives."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from rljax import exploration, losses
from rljax.envs import Actions, ContinuousActions, DiscreteActions, MultiDiscreteActions
from rljax.networks import GRU, LSTM, GaussianHead, QHead, ValueHead
from rljax.replay import legal_actions


class Softmax(NamedTuple):
    """`logits` are `[batch, actions]`, or `[batch, choices, actions]` for several at once."""

    logits: Array
    legal: Array | None = None

    def mode(self) -> Array:
        return exploration.greedy(self.logits, self.legal)

    def sample(self, key: Array) -> Array:
        return exploration.softmax(key, self.logits, legal=self.legal)

    def log_prob(self, action: Array) -> Array:
        return _per_sample(losses.softmax_log_prob(self.logits, action, legal=self.legal))

    def entropy(self) -> Array:
        return _per_sample(losses.softmax_entropy(self.logits, legal=self.legal))


def softmax_of(
    actions: DiscreteActions | MultiDiscreteActions, logits: Array, legal: Array | None = None
) -> Softmax:
    """From `[batch, actions.count]`. Choices with fewer actions are padded with illegal ones."""
    if isinstance(actions, DiscreteActions):
        return Softmax(logits, legal)
    counts, places = np.array(actions.counts)[:, None], np.arange(max(actions.counts))[None]
    index = counts.cumsum(0) - counts + np.minimum(places, counts - 1)
    real = jnp.broadcast_to(places < counts, (len(logits), *index.shape))
    return Softmax(logits[:, index], real if legal is None else real & legal[:, index])


def _per_sample(x: Array) -> Array:
    return x.sum(1) if x.ndim > 1 else x


class Gaussian(NamedTuple):
    """Its samples may leave [-1, 1]. The env gets them clipped, and learning sees them whole."""

    mean: Array
    log_std: Array

    def mode(self) -> Array:
        return self.mean

    def sample(self, key: Array) -> Array:
        return self.mean + exploration.gaussian(key, self.mean.shape, jnp.exp(self.log_std))

    def log_prob(self, action: Array) -> Array:
        return losses.gaussian_log_prob(self.mean, self.log_std, action)

    def entropy(self) -> Array:
        return losses.gaussian_entropy(self.log_std)


class PolicyNetwork(nn.Module):
    """A policy and a value, on one trunk or on two. A trunk is a torso and perhaps a core."""

    torsos: tuple[nn.Module, ...]
    cores: tuple[GRU | LSTM, ...]
    actions: Actions
    first_std: float = 1.0  # of continuous actions

    @property
    def memory_size(self) -> int:
        return sum(core.memory_size for core in self.cores)

    def trunks(self, observation: Any, memory: Any, first: Any) -> tuple[Array, list[Array]]:
        """The new memory and each trunk's features.

        `first` is `[time, sequence]`, and the observations are those steps, flattened. Without it
        each observation is an episode's first.
        """
        features = [torso(observation) for torso in self.torsos]
        if not self.cores:
            return memory, features
        if first is None:
            first = jnp.ones((1, len(features[0])), bool)
            memory = jnp.zeros((first.size, self.memory_size), jnp.float32)
        parts = zip(self.cores, jnp.split(memory, len(self.cores), -1), features, strict=True)
        steps = [core(own, x.reshape(*first.shape, -1), first) for core, own, x in parts]
        memory = jnp.concatenate([own for own, _ in steps], -1)
        return memory, [x.reshape(first.size, -1) for _, x in steps]

    @nn.compact
    def heads(self, features: list[Array], legal: Array | None) -> tuple[Softmax | Gaussian, Array]:
        value = ValueHead()(features[-1])
        if not isinstance(self.actions, ContinuousActions):
            return softmax_of(self.actions, QHead(self.actions.count)(features[0]), legal), value
        head = GaussianHead(self.actions.size, state_dependent=False, first_std=self.first_std)
        return Gaussian(*head(features[0])), value

    def features(self, observation: Any, memory: Any = None, first: Any = None) -> Array:
        """The policy's last hidden layer."""
        return self.trunks(observation, memory, first)[1][0]

    def __call__(
        self, observation: Any, memory: Any = None, first: Any = None
    ) -> tuple[Softmax | Gaussian, Array]:
        return self.heads(self.trunks(observation, memory, first)[1], legal_actions(observation))
