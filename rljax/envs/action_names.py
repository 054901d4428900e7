"""What discrete actions mean, and picking some of them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import EnumType
from typing import Any

from rljax.envs.action_spaces import DiscreteActions
from rljax.envs.spec import EnvSpec
from rljax.errors import UsageError, did_you_mean

# Gymnasium and envpool have these only in their docs.
_KNOWN = {
    "Acrobot": "NEGATIVE NONE POSITIVE",
    "Blackjack": "STICK HIT",
    "CartPole": "LEFT RIGHT",
    "CliffWalking(Slippery)?": "UP RIGHT DOWN LEFT",
    "FrozenLake(8x8)?": "LEFT DOWN RIGHT UP",
    "LunarLander": "NONE LEFT MAIN RIGHT",
    "MountainCar": "LEFT NONE RIGHT",
    "Taxi": "SOUTH NORTH EAST WEST PICKUP DROPOFF",
}


def known_names(env_id: str) -> list[str]:
    found = (names for name, names in _KNOWN.items() if re.fullmatch(rf"{name}-v\d+", env_id))
    return next(found, "").split()


def own_names(env: Any) -> list[str]:
    """From `get_action_meanings`, as in the ALE, or an enum of `actions`, as in MiniGrid."""
    if hasattr(env, "get_action_meanings"):
        return list(map(str, env.get_action_meanings()))
    actions = getattr(env, "actions", None)
    return list(actions.__members__) if isinstance(actions, EnumType) else []


def with_subset(
    spec: EnvSpec, wanted: Sequence[int | str] | None, find_names: Callable[[], Sequence[str]]
) -> EnvSpec:
    """The spec in which an agent has only the `wanted` actions, given by number or name."""
    actions, kept = spec.actions, []
    if not wanted:
        return spec
    if not isinstance(actions, DiscreteActions):
        raise UsageError(f"actions picks among Discrete actions, but {spec.name} has {actions}.")
    by_name = any(isinstance(action, str) for action in wanted)
    names = [name.upper() for name in find_names()] if by_name else []
    for action in wanted:
        if isinstance(action, str) and action.upper() in names:
            kept.append(names.index(action.upper()))
        elif isinstance(action, int) and 0 <= action - actions.start < actions.total:
            kept.append(action - actions.start)
        else:
            hint = did_you_mean(action, names) if isinstance(action, str) else ""
            raise UsageError(f"{spec.name} has no action {action!r} in {actions}.{hint}")
    if len(set(kept)) < len(kept):
        raise UsageError(f"actions lists an action twice: {list(wanted)}.")
    return replace(spec, actions=replace(actions, kept=tuple(kept)))
