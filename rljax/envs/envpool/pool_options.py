"""The options that may reach envpool, which checks none and crashes or hangs on bad ones."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, create_model

from rljax.errors import UsageError
from rljax.options import Count, Options, Proportion, Real, Whole, refuse_unknown

_UP_TO_1024 = Annotated[Count, Field(le=1024)]

# Whole numbers are sizes and indices in C++, so each needs a rule here. Switches and real numbers
# are let through by their type.
_RULES: dict[str, Any] = {
    "num_threads": _UP_TO_1024,
    "frame_skip": _UP_TO_1024,
    "noop_max": _UP_TO_1024,
    "img_height": _UP_TO_1024,
    "img_width": _UP_TO_1024,
    "mode": Whole,  # the emulator itself refuses a mode or difficulty that the game lacks
    "difficulty": Whole,
    "repeat_action_probability": Proportion,
}
_BY_TYPE: dict[type, Any] = {bool: bool, float: Real}
_NO_EFFECT = {"gym_reset_return_info", "zero_discount_on_life_loss", "reward_threshold"}
_OURS = {
    "stack_num": "frame_stack",
    "frame_stack": "frame_stack",
    "num_envs": "num_envs",
    "seed": "seed",
    "reward_clip": "reward_clip",
}
_OURS_IN_ATARI = {"frame_skip": "action_repeat", "frameskip": "action_repeat", "gray_scale": "grey"}


def checked_options(
    env_id: str, defaults: Mapping[str, Any], options: Mapping[str, Any], atari: bool
) -> dict[str, Any]:
    """`options` with their values validated, given the `defaults` that envpool has for the env."""
    ours = _OURS | (_OURS_IN_ATARI if atari else {})
    for name in options.keys() & ours.keys():
        raise UsageError(f"{name} does not belong in env_options. Set the run's {ours[name]}.")
    fields: dict[str, Any] = {
        name: (rule, default)
        for name, default in defaults.items()
        if name not in _NO_EFFECT and (rule := _RULES.get(name, _BY_TYPE.get(type(default))))
    }
    refuse_unknown(options, fields, f"{env_id} on envpool")
    return create_model("EnvOptions", __base__=Options, **fields)(**options).given()
