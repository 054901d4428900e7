"""The network that a Q-agent's options give it."""

from typing import Any

import flax.linen as nn

from rljax.envs import DiscreteActions, EnvSpec
from rljax.learning.architecture import AFTER_CUSTOM_NETWORK, dense_layers, require_actions, torso
from rljax.learning.families.memory import RecurrentNetwork
from rljax.learning.families.q_values import DeepQOptions
from rljax.networks import ImplicitQuantileHead, Network, QHead


def q_network(options: DeepQOptions, spec: EnvSpec, kind: type[QHead], **sizes: Any) -> Network:
    """A torso, and a head of that `kind` with those `sizes`.

    The head takes over the last hidden layer if IQN's fractions join before it, or if each dueling
    stream has its own.
    """
    actions, noise = require_actions(options, spec, DiscreteActions), options.noise
    head = kind(actions.count, options.dueling, noise, **sizes)
    separate = options.dueling and options.separate_streams
    if not separate and kind is not ImplicitQuantileHead:
        return _network(options, torso(options, spec, noise=noise), head)
    widths = options.hidden_sizes if options.network is None else AFTER_CUSTOM_NETWORK
    last = dense_layers(options, spec, widths[-1:], noise)
    if kind is ImplicitQuantileHead:
        head = head.clone(hidden=dense_layers(options, spec, ()) if separate else last)
    head = head.clone(stream=last if separate else None)
    return _network(options, torso(options, spec, widths[:-1], noise), head)


def _network(options: DeepQOptions, torso: nn.Module, head: nn.Module) -> Network:
    if options.recurrent:
        return RecurrentNetwork(torso, head, options.core())
    return Network(torso, head)
