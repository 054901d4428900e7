"""A user's own flax module as an agent's torso."""

import dataclasses
import inspect
import json
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
from jax import Array

from rljax.errors import UsageError
from rljax.options import refuse_unknown
from rljax.references import imported, reference
from rljax.replay import unmasked
from rljax.secrets import with_variables


class CustomTorso(nn.Module):
    """Shows `network` observations as the env gives them, and flattens its output."""

    network: nn.Module

    def __call__(self, observation: Any) -> Array:
        seen = jax.tree.map(lambda x: x[:, 0] if x.shape[1] == 1 else x, unmasked(observation))
        name, batch = type(self.network).__name__, len(jax.tree.leaves(seen)[0])
        features = self.network(seen)
        if not isinstance(features, Array) or features.shape[:1] != (batch,):
            found = jax.tree.map(jax.numpy.shape, features)
            raise UsageError(f"{name} should return one array, [batch, features], not {found}.")
        if state := set(self.network.variables) - {"params"}:
            raise UsageError(
                f"{name} keeps {min(state)}, but an agent's network can have only params. "
                "In place of BatchNorm, try LayerNorm."
            )
        return features.reshape(batch, -1)


def make_network(network: Any, options: Mapping[str, Any]) -> nn.Module:
    """The module from an instance, a class, a function or the `module:name` of one."""
    label, made = reference(network), imported(network, "network")
    arguments = {name: _tuples(value) for name, value in with_variables(options).items()}
    if isinstance(made, nn.Module):
        refuse_unknown(arguments, _fields(made), label)
        return made.clone(**arguments)
    if callable(made):
        try:
            inspect.signature(made).bind(**arguments)
        except TypeError as error:
            raise UsageError(f"Cannot make {label} from network_options: {error}.") from None
        made = made(**arguments)
    if not isinstance(made, nn.Module):
        raise UsageError(f"The network {label} should be a flax.linen.Module, or return one.")
    return made


def recipe(network: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The config's entries that make the same module again, or say that nothing can."""
    if isinstance(network, nn.Module):
        module = make_network(network, options)
        values = {name: getattr(module, name) for name in _fields(module)}
        options = {name: value for name, value in values.items() if _is_data(value)}
        defaults = {field.name: field.default for field in dataclasses.fields(module)}
        if all(values[name] is defaults[name] for name in values.keys() - options):
            network = type(module)
    return {"network": reference(network), "network_options": json.loads(json.dumps(options))}


def _fields(module: nn.Module) -> list[str]:
    return [
        f.name for f in dataclasses.fields(module) if f.init and f.name not in ("parent", "name")
    ]


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    return value is None or type(value) in (bool, int, float, str)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
