"""The torso that an agent's options give it for an env."""

from functools import partial
from typing import Any, TypeVar

import flax.linen as nn
import jax.numpy as jnp

from rljax.agents.agent_options import AgentOptions
from rljax.agents.custom_network import CustomTorso, make_network
from rljax.envs import ContinuousActions, DiscreteActions, EnvSpec
from rljax.errors import UsageError
from rljax.networks import MLP, Flatten, ImpalaCNN, NatureCNN, OneHot, fastest_image_dtype

Actions = TypeVar("Actions", DiscreteActions, ContinuousActions)

AFTER_CUSTOM_NETWORK = (256,)  # the layers of an agent that joins another input to the features
_SMALLEST_IMAGE = 36  # below this the Nature CNN's last layer has no output
_ENCODERS: dict[str, Any] = {
    "nature": NatureCNN,
    "impala": ImpalaCNN,
    "small": partial(NatureCNN, layers=((32, 5, 5), (64, 5, 5))),
}


def require_actions(options: AgentOptions, spec: EnvSpec, kind: type[Actions]) -> Actions:
    """The env's actions, which must be of `kind`."""
    if isinstance(spec.actions, kind):
        return spec.actions
    needs, instead = (
        ("discrete", "td3, sac or ppo")
        if kind is DiscreteActions
        else ("continuous", "dqn, pqn or ppo")
    )
    raise UsageError(
        f"{options.label()} needs {needs} actions, but {spec.name} has {spec.actions}. "
        f"Try {instead}."
    )


def torso(
    options: AgentOptions,
    spec: EnvSpec,
    sizes: tuple[int, ...] | None = None,
    noise: float | None = None,
) -> nn.Module:
    """The user's network, or an encoder and then dense layers of `sizes`, or `hidden_sizes`."""
    if options.network is not None:
        return CustomTorso(make_network(options.network, options.network_options))
    encoder: nn.Module = OneHot(*spec.categories) if spec.categories else Flatten(spec.scale)
    layers = dense_layers(options, spec, options.hidden_sizes if sizes is None else sizes, noise)
    if _is_image(spec):
        make = _ENCODERS[options.encoder]
        encoder = make(_channels_last(spec), spec.scale, layers.layer_norm, layers.dtype)
    elif options.encoder != "nature":
        raise UsageError(f"encoder has no effect on {spec.name}, which shows no images.")
    return nn.Sequential([encoder, layers])


def dense_layers(
    options: AgentOptions, spec: EnvSpec, sizes: tuple[int, ...], noise: float | None = None
) -> MLP:
    if options.network is not None:
        return MLP(sizes, noise=noise)
    fastest = fastest_image_dtype() if _is_image(spec) else jnp.float32
    dtype = fastest if options.precision == "auto" else jnp.dtype(options.precision)
    return MLP(sizes, options.layer_norm, dtype, noise, getattr(nn, options.activation))


def shows_vectors(spec: EnvSpec) -> bool:
    return spec.frame_dtype == "float32" and not _is_image(spec)


def _channels_last(spec: EnvSpec) -> bool:
    return len(spec.frame_shape) == 3 and spec.frame_shape[-1] < spec.frame_shape[0]


def _is_image(spec: EnvSpec) -> bool:
    sides = spec.frame_shape[:2] if _channels_last(spec) else spec.frame_shape[-2:]
    return len(spec.frame_shape) in (2, 3) and min(sides) >= _SMALLEST_IMAGE
