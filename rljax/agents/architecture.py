"""The default network parts for an env."""

from typing import Any, TypeVar

import flax.linen as nn
import jax.numpy as jnp

from rljax.agents.agent import AgentOptions
from rljax.envs import ContinuousActions, DiscreteActions, EnvSpec
from rljax.errors import UsageError
from rljax.networks import Flatten, NatureCNN, OneHot, fastest_image_dtype

Actions = TypeVar("Actions", DiscreteActions, ContinuousActions)

_SMALLEST_IMAGE = 36  # below this the Nature CNN's last layer has no output


def require_actions(options: AgentOptions, spec: EnvSpec, kind: type[Actions]) -> Actions:
    """The env's actions, which must be of `kind`."""
    if isinstance(spec.actions, kind):
        return spec.actions
    needs, instead = (
        ("discrete", "ddpg") if kind is DiscreteActions else ("continuous", "dqn or pqn")
    )
    raise UsageError(
        f"{options.name} needs {needs} actions, but {spec.name} has {spec.actions}. Try {instead}."
    )


def torso_arguments(options: AgentOptions, spec: EnvSpec) -> dict[str, Any]:
    """The arguments that all whole networks share: `encoder`, `layer_norm` and `dtype`."""
    shape = spec.frame_shape
    channels_last = len(shape) == 3 and shape[-1] < shape[0]
    sides = shape[:2] if channels_last else shape[-2:]
    is_image = len(shape) in (2, 3) and min(sides) >= _SMALLEST_IMAGE
    fastest = fastest_image_dtype() if is_image else jnp.float32
    dtype = fastest if options.precision == "auto" else jnp.dtype(options.precision)
    encoder: nn.Module
    if is_image:
        encoder = NatureCNN(channels_last, spec.scale, options.layer_norm, dtype)
    else:
        encoder = OneHot(*spec.categories) if spec.categories else Flatten(spec.scale)
    return {"encoder": encoder, "layer_norm": options.layer_norm, "dtype": dtype}
