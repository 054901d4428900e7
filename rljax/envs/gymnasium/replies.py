"""Checks of what a Python env returns. NumPy would broadcast or round most mistakes silently."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rljax.envs.interface import Outcome
from rljax.envs.spaces import flat_mask
from rljax.envs.spec import EnvSpec, Field
from rljax.errors import EnvError

_OLD_GYM = "That is the old Gym API. Gymnasium's"


class Rules(NamedTuple):
    """How to play Python envs."""

    spec: EnvSpec
    limit: int  # env steps in an episode
    repeat: int
    logged: Sequence[str]
    mask_keys: Sequence[str]  # that would be obeyed
    owned: bool  # whether the envs are ours to close
    draws: bool  # whether each needs its own stream of Python's global `random`


def raised(name: str, method: str, error: BaseException) -> EnvError:
    return EnvError(f"{name} raised {type(error).__name__} in {method}: {error}")


def reset(name: str, env: Any, seed: int | None, **options: Any) -> tuple[Any, Mapping[str, Any]]:
    try:
        reply = env.reset(seed=seed, **options)
    except Exception as error:
        if isinstance(error, TypeError) and "unexpected keyword argument 'seed'" in str(error):
            raise EnvError(
                f"{name} has a reset that takes no seed. "
                f"{_OLD_GYM} is reset(self, *, seed=None, options=None)."
            ) from error
        raise raised(name, "reset", error) from error
    if isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], Mapping):
        return reply
    raise EnvError(
        f"{name} returned {type(reply).__name__} from reset. "
        f"{_OLD_GYM} reset returns (observation, info)."
    )


def step(name: str, env: Any, action: Any) -> tuple:
    try:
        reply = env.step(action)
    except Exception as error:
        raise raised(name, "step", error) from error
    count = len(reply) if isinstance(reply, tuple | list) else 1
    if count != 5:
        raise EnvError(
            f"{name} returned {count} value{'s' * (count != 1)} from step. "
            f"{_OLD_GYM if count == 4 else 'Each'} step returns "
            "(observation, reward, terminated, truncated, info)."
        )
    if not isinstance(reply[4], Mapping):
        raise EnvError(f"{name} returned {type(reply[4]).__name__} as its info, not a dict.")
    return reply


def checked_number(name: str, role: str, value: Any) -> float:
    if isinstance(value, float | int):
        return value
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise EnvError(f"{name} returned {value!r} as {role}, which should be one number.")
    return array.item()


def checked_part(
    name: str, observation: Any, path: tuple, field: Field, batch: tuple[int, ...] = ()
) -> np.ndarray:
    """The array of `observation` that `field` describes."""
    try:
        for key in path:
            observation = observation[key]
    except LookupError, TypeError:
        raise EnvError(f"{name} returned an observation without {_place(path)}.") from None
    try:
        array = np.asarray(observation)
    except ValueError:
        array = np.asarray(observation, object)
    if array.shape != batch + field.shape:
        raise EnvError(
            f"{name} returned an observation{_place(path)} of shape {array.shape}, "
            f"but its space has shape {batch + field.shape}."
        )
    if array.dtype != field.dtype and not _fits(array, field):
        raise EnvError(
            f"{name} returned an observation{_place(path)} of {array.dtype}, "
            f"with values that its space's {field.dtype} cannot hold."
        )
    return array


def checked_batch(name: str, size: int, role: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (size,):
        raise EnvError(
            f"{name} returned {role} of shape {array.shape}, not one for each of {size}."
        )
    return array


def put_mask(rules: Rules, outcome: Outcome, row: int, info: Mapping[str, Any]) -> None:
    """Copy the mask from `info` into a row. An episode's last step may leave it out."""
    name, key = rules.spec.name, rules.spec.mask_key
    if outcome.mask is None:
        for late in () if rules.spec.mask else rules.mask_keys:
            if info.get(late) is not None:
                raise EnvError(f"{name} has {late} in the info of step, but not in that of reset.")
    elif (mask := info.get(key)) is None:
        if not (outcome.terminated[row] or outcome.truncated[row]):
            raise EnvError(f"{name} left {key} out of its info within an episode.")
        outcome.mask[row] = True
    elif (flat := flat_mask(mask)).shape == outcome.mask.shape[1:]:
        outcome.mask[row] = flat
    else:
        expected = outcome.mask.shape[1]
        raise EnvError(f"{name} returned an {key} of {flat.size} entries, not {expected}.")


def _fits(array: np.ndarray, field: Field) -> bool:
    if array.dtype.kind not in "biuf":
        return False
    with np.errstate(invalid="ignore"):
        return field.dtype == "float32" or bool((array.astype(field.dtype) == array).all())


def _place(path: tuple) -> str:
    return "".join(f"[{key!r}]" for key in path)
