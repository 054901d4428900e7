"""The torso that an agent's options give it for an env."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from rljax.envs import ContinuousActions, DiscreteActions, EnvSpec, Field, MultiDiscreteActions
from rljax.envs.spec import fields
from rljax.errors import UsageError
from rljax.learning.custom.custom_network import CustomTorso, make_network
from rljax.learning.options.agent_options import AgentOptions
from rljax.networks import (
    MLP,
    Flatten,
    HadamaxCNN,
    ImpalaCNN,
    Joined,
    MotionCNN,
    NatureCNN,
    OneHot,
    fastest_image_dtype,
)
from rljax.replay import unmasked

AFTER_CUSTOM_NETWORK = (256,)  # the layers of an agent that joins another input to the features
_SMALLEST_IMAGE = 36  # below this the Nature CNN's last layer has no output
# Smaller pictures with channels, by their shortest side: features, size and stride of each layer.
_GRIDS = {17: ((16, 4, 2), (32, 3, 1)), 7: ((16, 3, 1),)}
_FEATURES_BESIDE_OTHERS = 256  # of a picture in a Dict or Tuple, which would drown the other parts
_LONGEST_SHORT_VECTOR = 6  # as in classic control
OBSERVATION_KINDS = "picture", "grid", "categories", "short_vector", "vector"
_OF_ENCODERS = "encoder", "encoder_width", "spectral_norm", "pool_size"
_LAYOUTS = {
    "nature": NatureCNN.layers,
    "small": ((32, 5, 5), (64, 5, 5)),
    "drq": ((32, 3, 2), (32, 3, 1), (32, 3, 1), (32, 3, 1)),
}


def require_actions[Actions: (DiscreteActions, ContinuousActions)](
    options: AgentOptions, spec: EnvSpec, kind: type[Actions]
) -> Actions:
    """The env's actions, or a `UsageError` that names the agents which would suit.

    Args:
        options: The agent's.
        spec: The env's.
        kind: `DiscreteActions` or `ContinuousActions`, which they must be.
    """
    if isinstance(spec.actions, kind):
        return spec.actions
    needs = "discrete" if kind is DiscreteActions else "continuous"
    instead = {
        ContinuousActions: "td3, sac or ppo",
        DiscreteActions: "dqn, pqn or ppo",
        MultiDiscreteActions: "ppo",
    }[type(spec.actions)]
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
    """The user's network, or an encoder and then dense layers.

    Args:
        options: The agent's.
        spec: The env's.
        sizes: The widths of those layers, if they are not `hidden_sizes`.
        noise: The `sigma` that makes them noisy.
    """
    if options.network is not None:
        return CustomTorso(make_network(options.network, options.network_options))
    layers = dense_layers(options, spec, options.hidden_sizes if sizes is None else sizes, noise)
    for name in () if _shows_images(spec) else _OF_ENCODERS:
        if getattr(options, name) != type(options).model_fields[name].default:
            raise UsageError(f"{name} has no effect on {spec.name}, which shows no images.")
    if isinstance(spec.frame, Field):
        encoder = _encoder(options, spec.frame, layers)
    else:
        parts = [_encoder(options, field, layers) for field in jax.tree.leaves(spec.frame)]
        narrow = partial(dense_layers, options, spec, (_FEATURES_BESIDE_OTHERS,))
        encoder = Joined(
            [x if isinstance(x, Flatten | OneHot) else nn.Sequential([x, narrow()]) for x in parts]
        )
    # `Sequential` would spread a dict or tuple over its next layer's arguments.
    unmask = [lambda observation: (unmasked(observation),)] if spec.mask else []
    return nn.Sequential([*unmask, encoder, layers])


def dense_layers(
    options: AgentOptions, spec: EnvSpec, sizes: tuple[int, ...], noise: float | None = None
) -> MLP:
    if options.network is not None:
        return MLP(sizes, noise=noise)
    fastest = fastest_image_dtype() if _shows_images(spec) else jnp.float32
    dtype = fastest if options.precision == "auto" else jnp.dtype(options.precision)
    return MLP(sizes, options.layer_norm, dtype, noise, getattr(nn, options.activation))


def has_convolutions(spec: EnvSpec) -> bool:
    return any(map(is_convolved, jax.tree.leaves(spec.frame)))


def is_convolved(field: Field) -> bool:
    return not field.counts and bool(_is_image(field) or _grid_layers(field))


def observation_kind(spec: EnvSpec) -> str:
    """What presets go by: one of `OBSERVATION_KINDS`."""
    seen = [field for path, field in fields(spec.frame) if spec.mask_key not in path]
    if _shows_images(spec):
        return "picture"
    if has_convolutions(spec):
        return "grid"
    if all(field.counts for field in seen):
        return "categories"
    numbers = sum(math.prod(field.shape) for field in seen)
    return "short_vector" if numbers <= _LONGEST_SHORT_VECTOR else "vector"


def is_vector(field: Field) -> bool:
    return field.dtype == "float32" and not (_is_image(field) or _grid_layers(field))


def _encoder(options: AgentOptions, field: Field, layers: MLP) -> nn.Module:
    if field.counts:
        return OneHot(field.counts, field.starts)
    shared: dict[str, Any] = {
        "channels_last": field.channel_axis == -1,
        "scale": field.scale,
        "layer_norm": layers.layer_norm,
        "dtype": layers.dtype,
    }
    if _is_image(field):
        return _image_encoder(options, shared | {"pool_size": options.pool_size})
    if layout := _grid_layers(field):
        return NatureCNN(**shared, layers=layout, pad=options.pad_pictures)
    return Flatten(field.scale)


def _image_encoder(options: AgentOptions, shared: dict[str, Any]) -> nn.Module:
    def wide(features: int) -> int:
        return math.ceil(options.encoder_width * features)

    def widened(layers: Sequence[tuple]) -> tuple:
        return tuple((wide(features), *rest) for features, *rest in layers)

    if options.encoder == "impala":  # which always pads, as do the next two
        widths = tuple(map(wide, ImpalaCNN.widths))
        return ImpalaCNN(**shared, widths=widths, spectral_norm=options.spectral_norm)
    if options.encoder == "hadamax":
        return HadamaxCNN(**shared, blocks=widened(HadamaxCNN.blocks))
    if options.encoder == "motion":
        return MotionCNN(**shared, layers=widened(MotionCNN.layers))
    layers, centered = widened(_LAYOUTS[options.encoder]), options.encoder == "drq"
    return NatureCNN(**shared, layers=layers, pad=options.pad_pictures, centered=centered)


def _shows_images(spec: EnvSpec) -> bool:
    return any(map(_is_image, jax.tree.leaves(spec.frame)))


def _is_image(field: Field) -> bool:
    return min(field.sides, default=0) >= _SMALLEST_IMAGE


def _grid_layers(field: Field) -> tuple:
    side = min(field.sides) if field.sides and field.channel_axis is not None else 0
    return next((layers for least, layers in _GRIDS.items() if side >= least), ())
