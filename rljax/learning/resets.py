"""Drawing layers afresh now and then, so that they keep learning (Nikishin et al., 2022)."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from chex import PRNGKey

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.agent import Agent
from rljax.learning.state import State
from rljax.trees import filled, named


def reset(
    agent: Agent, state: State, layers: Mapping[str, float], hyper: Hyper, key: PRNGKey
) -> State:
    """Each layer keeps the share of itself that the last pattern in `layers` to match it gives.

    Targets move likewise, towards the same fresh weights. The optimiser begins again.
    """
    fresh = agent.init(None, hyper, key)
    _check_patterns(layers, [_layer(name) for name in named(state.weights)])

    def mixed(old: dict, new: dict) -> dict:
        arrays, drawn = named(old), named(new)
        for name, x in arrays.items():
            matches = [keep for pattern, keep in layers.items() if _matches(pattern, _layer(name))]
            if matches:
                keep = matches[-1]
                arrays[name] = (keep * x + (1 - keep) * drawn[name]).astype(x.dtype)
        return filled(old, arrays)

    target = mixed({"params": state.target_params}, {"params": fresh.target_params})["params"]
    begun = agent.init(mixed(state.weights, fresh.weights), hyper, key)
    return begun._replace(target_params=target, own=state.own)


def _layer(name: str) -> str:
    """An array's name without flax's collection, as in `critic/0/joint/Dense_1/kernel`."""
    return re.sub(r"\b(params|batch_stats)/", "", name)


def _matches(pattern: str, layer: str) -> bool:
    """Terms are reset only by name, and the scale of returns is no layer."""
    if layer.startswith("moments/") or layer.startswith("terms/") != pattern.startswith("terms"):
        return False
    return fnmatchcase(layer, f"*{pattern}*")


def _check_patterns(patterns: Mapping[str, float], layers: list[str]) -> None:
    for pattern in patterns:
        if not any(_matches(pattern, layer) for layer in layers):
            known = dict.fromkeys(x.rpartition("/")[0] or x for x in layers if "moments/" not in x)
            raise UsageError(
                f"reset_layers has {pattern!r}, which is in no layer's name. "
                f"The layers are {', '.join(known)}."
            )
