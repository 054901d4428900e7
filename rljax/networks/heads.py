"""Heads, which turn features into float32 values or policies, in the layouts of `rljax.losses`."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rljax.networks.dense import Dense, NoisyDense
from rljax.networks.torsos import MLP


def _output(x: Array, size: int, noise: float | None = None) -> Array:
    """A layer that starts near zero, so that first values and actions are not the seed's whim."""
    small = nn.initializers.variance_scaling(0.01, "fan_in", "uniform")
    layer = Dense(size, small) if noise is None else NoisyDense(size, noise)
    return layer(x.astype(jnp.float32))


def _cos_pi(x: Array) -> Array:
    """`cos(pi * x)` as a polynomial, which XLA:CPU vectorises where it would not a cosine."""
    angle = jnp.pi * (jnp.abs(x - 2 * jnp.floor(x / 2) - 1) - 0.5)  # within a quarter turn of 0
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(6))]
    return angle * functools.reduce(lambda total, term: total * angle**2 + term, terms)


class QHead(nn.Module):
    """One value per action, `[*batch, actions]`.

    Attributes:
        num_actions: The number of discrete actions.
        dueling: Whether to add a state's value to centred advantages (Wang et al., 2016).
        noise: The `sigma` of noisy layers. None gives plain ones.
        stream: Hidden layers, of which a dueling head's value and advantages each get their own.
    """

    num_actions: int
    dueling: bool = False
    noise: float | None = None
    _: KW_ONLY
    stream: nn.Module | None = None

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """The Q-values, `[*batch, actions]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        return self._per_action(features, 1)[..., 0]

    def _per_action(self, features: Array, size: int) -> Array:
        """`[*batch, actions, size]`."""
        if self.stream is None:
            x = _output(features, (self.dueling + self.num_actions) * size, self.noise)
        else:
            counts = {"value": 1} if self.dueling else {}
            outputs = [
                _output(self.stream.copy(name=name)(features), count * size, self.noise)
                for name, count in (counts | {"advantage": self.num_actions}).items()
            ]
            x = jnp.concatenate(outputs, -1)
        x = x.reshape(*x.shape[:-1], -1, size)
        if not self.dueling:
            return x
        value, advantage = jnp.split(x, [1], -2)
        return value + advantage - advantage.mean(-2, keepdims=True)


class CategoricalHead(QHead):
    """Logits of each action's return, `[*batch, actions, atoms]`. It has `QHead`'s fields too.

    Attributes:
        num_atoms: The number of atoms in each distribution.
    """

    num_atoms: int = 51

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """The logits, `[*batch, actions, atoms]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        return self._per_action(features, self.num_atoms)


class QuantileHead(QHead):
    """Quantiles of each action's return, `[*batch, quantiles, actions]`.

    It has `QHead`'s fields too.

    Attributes:
        num_quantiles: The number of quantiles for each action.
    """

    num_quantiles: int = 200

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """The quantiles, `[*batch, quantiles, actions]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        return self._per_action(features, self.num_quantiles).swapaxes(-1, -2)


class ImplicitQuantileHead(QHead):
    """Quantiles of each action's return at any fractions. It has `QHead`'s fields too.

    Cosines of each fraction scale the features, and `hidden` follows (Dabney et al., 2018).

    Attributes:
        hidden: The layers between the scaled features and the output layer.
        num_cosines: The number of cosines that embed a fraction.
    """

    hidden: nn.Module = MLP((512,))
    num_cosines: int = 64

    @nn.compact
    def __call__(self, features: Array, fractions: Array) -> Array:  # type: ignore[override]
        """The quantiles, `[*batch, quantiles, actions]`.

        Args:
            features: A torso's output, `[*batch, features]`.
            fractions: Where to predict them, from 0 to 1, `[*batch, quantiles]`.
        """
        multiples = jnp.expand_dims(jnp.arange(self.num_cosines), range(fractions.ndim))
        cosines = _cos_pi(multiples * fractions[..., None])
        scale = MLP((features.shape[-1],), dtype=features.dtype)(cosines)
        return self._per_action(self.hidden(features[..., None, :] * scale), 1)[..., 0]


class ValueHead(nn.Module):
    """One value, `[*batch]`."""

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """The value, `[*batch]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        return _output(features, 1)[..., 0]


class DeterministicHead(nn.Module):
    """An action in [-1, 1], `[*batch, action_size]`.

    Attributes:
        action_size: The number of entries in an action.
    """

    action_size: int

    @nn.compact
    def __call__(self, features: Array) -> Array:
        """The action, `[*batch, action_size]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        return jnp.tanh(_output(features, self.action_size))


class GaussianHead(nn.Module):
    """The mean and the log standard deviation of an action, each `[*batch, action_size]`.

    Attributes:
        action_size: The number of entries in an action.
        state_dependent: If false, the deviations are parameters, as in PPO.
        log_std_range: The bounds to which the log standard deviation is clipped.
        smooth: Squash it into those bounds with a tanh, in place of clipping it.
        first_std: Where the deviations start, if they are parameters.
    """

    action_size: int
    state_dependent: bool = True
    log_std_range: Sequence[float] = (-20.0, 2.0)
    smooth: bool = False
    first_std: float = 1.0

    @nn.compact
    def __call__(self, features: Array) -> tuple[Array, Array]:
        """The mean and the log standard deviation, each `[*batch, action_size]`.

        Args:
            features: A torso's output, `[*batch, features]`.
        """
        if self.state_dependent:
            mean, log_std = jnp.split(_output(features, 2 * self.action_size), 2, -1)
        else:
            mean = _output(features, self.action_size)
            start = nn.initializers.constant(math.log(self.first_std))
            log_std = self.param("log_std", start, mean.shape[-1:], jnp.float32)
        low, high = self.log_std_range
        if self.smooth:
            return mean, jnp.broadcast_to(low + (high - low) * nn.sigmoid(2 * log_std), mean.shape)
        return mean, jnp.broadcast_to(log_std.clip(low, high), mean.shape)
