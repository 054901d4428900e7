"""A user's own flax module as an agent's torso or critic."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
from flax.errors import InvalidRngError, ModifyScopeVariableError
from jax import Array

from rljax.errors import UsageError
from rljax.networks import ValueHead
from rljax.options import refuse_unknown
from rljax.references import imported, reference, signature_of
from rljax.replay import unmasked
from rljax.secrets import with_variables


class CustomTorso(nn.Module):
    """Shows `network` observations as the env gives them, and flattens its output.

    A network is being trained when it has the `dropout` stream, and is told so if it takes `train`.
    """

    network: nn.Module
    takes_stacks: bool = True  # or else a shared encoder's features

    def __call__(self, observation: Any, *action: Array) -> Array:
        seen = unmasked(observation)
        if self.takes_stacks:
            seen = jax.tree.map(lambda x: x[:, 0] if x.shape[1] == 1 else x, seen)
        name, batch = type(self.network).__name__, len(jax.tree.leaves(seen)[0])
        signature = signature_of(self.network.__call__)
        told = {"train": self.has_rng("dropout")} if "train" in signature.parameters else {}
        try:
            signature.bind(seen, *action, **told)
        except TypeError as error:
            takes = "an observation and an action" if action else "an observation"
            raise UsageError(f"{name} should take {takes}, and perhaps train: {error}.") from None
        try:
            features = self.network(seen, *action, **told)
        except (InvalidRngError, ModifyScopeVariableError) as error:
            raise UsageError(
                f"{name} draws random numbers or changes its statistics while it acts. Give its "
                "`__call__` a parameter `train`, and do so only when that is true, as in "
                "Dropout(deterministic=not train) and BatchNorm(use_running_average=not train)."
            ) from error
        if not isinstance(features, Array) or features.shape[:1] != (batch,):
            found = jax.tree.map(jax.numpy.shape, features)
            raise UsageError(f"{name} should return one array, [batch, features], not {found}.")
        return features.reshape(batch, -1)


class CustomCritic(nn.Module):
    """A user's network that sees the action. If it gives one number, that is the value itself."""

    torso: CustomTorso

    def features(self, observation: Any, action: Array) -> Array:
        return self.torso(observation, action)

    @nn.compact
    def __call__(self, observation: Any, action: Array) -> Array:
        features = self.features(observation, action)
        return features[:, 0].astype("float32") if features.shape[1] == 1 else ValueHead()(features)


def make_network(
    network: Any, options: Mapping[str, Any], origin: str = "network_options"
) -> nn.Module:
    """The module from an instance, a class, a function or the `module:name` of one."""
    label, made = reference(network), imported(network, "network")
    arguments = {name: _tuples(value) for name, value in with_variables(options).items()}
    if isinstance(made, nn.Module):
        refuse_unknown(arguments, _fields(made), label)
        return made.clone(**arguments)
    if callable(made):
        try:
            signature_of(made).bind(**arguments)
        except TypeError as error:
            raise UsageError(f"Cannot make {label} from {origin}: {error}.") from None
        made = made(**arguments)
    if not isinstance(made, nn.Module):
        raise UsageError(f"The network {label} should be a flax.linen.Module, or return one.")
    return made


def recipe(network: Any, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name and the arguments that make the same module again, or say that nothing can."""
    if isinstance(network, nn.Module):
        module = make_network(network, options)
        values = {name: getattr(module, name) for name in _fields(module)}
        options = {name: value for name, value in values.items() if is_data(value)}
        defaults = {field.name: field.default for field in dataclasses.fields(module)}
        if all(values[name] is defaults[name] for name in values.keys() - options):
            network = type(module)
    return reference(network), json.loads(json.dumps(options))


def _fields(module: nn.Module) -> list[str]:
    return [
        f.name for f in dataclasses.fields(module) if f.init and f.name not in ("parent", "name")
    ]


def is_data(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(is_data, value))
    return value is None or type(value) in (bool, int, float, str)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
