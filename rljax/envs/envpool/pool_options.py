"""The options that may reach envpool, which checks none and crashes or hangs on bad ones."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import Field, create_model

from rljax.errors import UsageError
from rljax.options import Count, Integer, Options, Positive, Proportion, Real, Whole, refuse_unknown

_UP_TO_1024 = Annotated[Count, Field(le=1024)]
_INT32 = Annotated[Integer, Field(ge=-(2**31), lt=2**31)]

# Any value that these rules let through is safe.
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
_BY_TYPE: dict[type, Any] = {bool: bool, float: Real, int: _INT32, str: str, list: list, dict: dict}
# What MuJoCo's envs take besides their config. The last is ours, for actions without bounds.
_OF_MUJOCO: dict[str, Any] = {
    "from_pixels": (bool, False),
    "render_width": (_UP_TO_1024, 84),
    "render_height": (_UP_TO_1024, 84),
    "render_camera_id": (_INT32, -1),
    "action_limit": (Positive, 1.0),
}
# The first three have no effect on the loop, and it steps all envs at once.
_WITHHELD = "gym_reset_return_info", "zero_discount_on_life_loss", "reward_threshold", "batch_size"
_OURS = {
    "stack_num": "frame_stack",
    "frame_stack": "frame_stack",
    "num_envs": "num_envs",
    "seed": "seed",
    "env_seed": "seed",
    "reward_clip": "reward_clip",
}
_OURS_IN_ATARI = {"frame_skip": "action_repeat", "frameskip": "action_repeat", "gray_scale": "grey"}

_TRIAL_SECONDS = 60
_TRIAL = """
import envpool, json, numpy, sys
settings = json.load(sys.stdin)
pool = envpool.make(sys.argv[1], "gymnasium", **settings)
pool.reset()
for _ in range(20):
    pool.step(numpy.array([pool.action_space.sample()]))
if "render_mode" in settings:
    pool.render()
"""


def checked_options(
    env_id: str, family: str, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    """`options` in the types of the `defaults` that envpool has for the env."""
    ours = _OURS | (_OURS_IN_ATARI if family == "atari" else {})
    for name in options.keys() & ours.keys():
        raise UsageError(f"{name} does not belong in env_options. Set the run's {ours[name]}.")
    fields: dict[str, Any] = {
        name: (_RULES.get(name) or _BY_TYPE.get(type(default), list), default)
        for name, default in defaults.items()
        if name not in _WITHHELD
    }
    fields |= _OF_MUJOCO if family == "mujoco" else {}
    refuse_unknown(options, fields, f"{env_id} on envpool")
    return create_model("EnvOptions", __base__=Options, **fields)(**options).given()


def refuse_crashes(env_id: str, given: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    """Try all `settings` in another process, unless those that are `given` are sure to be safe."""
    unsure = [
        name
        for name, value in given.items()
        if name == "from_pixels" or not (name in _RULES or isinstance(value, bool))
    ]
    if unsure and (fault := trial_fault(env_id, settings)):
        raise UsageError(
            f"{env_id} does not run with this {' or '.join(unsure)} in env_options: {fault}"
        )


def trial_fault(env_id: str, settings: Mapping[str, Any]) -> str | None:
    """What goes wrong in a few steps of the env in another process, if anything."""
    return _trial_fault(env_id, json.dumps(settings))


@cache
def _trial_fault(env_id: str, settings: str) -> str | None:
    command = [sys.executable, "-P", "-W", "ignore", "-c", _TRIAL, env_id]
    try:
        trial = subprocess.run(
            command, input=settings.encode(), capture_output=True, timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"envpool hung for {_TRIAL_SECONDS} s."
    if not trial.returncode:
        return None
    # Lines that are indented or starred are a trace of the stack.
    said = re.findall(r"^[^\s*].*", trial.stderr.decode(errors="replace"), re.MULTILINE)
    return said[-1] if said else "envpool crashed."
