"""Atari on envpool: the ALE's ids, named protocols, lost lives, and serving in evaluation."""

from typing import Any, NamedTuple

import gymnasium
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree
from jax import Array

from rljax.envs.env_options import EnvOptions
from rljax.envs.interface import Outcome, Simulators

FRAMES_PER_GAME = 108_000  # half an hour
SCREEN = 210, 160

_CLASSIC = {
    "noop_max": 30,
    "repeat_action_probability": 0.0,
    "episodic_life": True,
    "use_fire_reset": True,
}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "classic": _CLASSIC,
    "atari-100k": _CLASSIC | {"use_fire_reset": False},  # its budget is a preset
    "sticky": {
        "noop_max": 1,  # the fewest that envpool takes
        "repeat_action_probability": 0.25,
        "episodic_life": False,
        "use_fire_reset": False,
    },
}
# Where random play without FIRE neither scores nor dies in the 10,000 frames after a lost life.
WAIT_FOR_FIRE = (
    *("breakout", "donkey_kong", "gopher", "name_this_game"),
    *("sir_lancelot", "solaris", "video_pinball", "yars_revenge"),
)
_NOOP, _FIRE = 0, 1  # their indices in every action set that has them
_PRESSES = 2  # steps, since sticky actions may ignore one


def register_ids() -> None:
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def pool_id(name: str) -> str:
    """envpool's id for one of the ALE's. Any other name, and one with a random skip, stays."""
    settings = _ale_settings(name)
    if not isinstance(settings.get("frameskip"), int):
        return name
    return "".join(word.capitalize() for word in settings["game"].split("_")) + "-v5"


def own_protocol(name: str) -> str:
    return "sticky" if _ale_settings(name).get("repeat_action_probability") else "classic"


def settings(options: EnvOptions) -> tuple[str, dict[str, Any]]:
    """The protocol's name, and envpool's options for it and for the shaping that it can do."""
    protocol = options.atari_protocol or own_protocol(options.label.removeprefix("ale_py:"))
    native = {
        "stack_num": 1,  # one frame crosses to the device, where the stack is built
        "frame_skip": options.action_repeat,
        "gray_scale": options.grey,
        "max_episode_steps": FRAMES_PER_GAME // options.action_repeat,
    }
    if options.crop_rows or options.crop_columns:  # which count the pixels of the whole screen
        native["img_height"], native["img_width"] = SCREEN
    rules = _CLASSIC if protocol == "atari-100k" and options.as_format_1 else PROTOCOLS[protocol]
    return protocol, rules | native


def action_names(config: Any) -> list[str]:
    """envpool does not tell, so the ALE is asked about the same ROM."""
    import ale_py

    register_ids()
    ale = ale_py.ALEInterface()
    ale.loadROM(f"{config.base_path}/atari/roms/{config.task}.bin")
    actions = ale.getLegalActionSet() if config.full_action_space else ale.getMinimalActionSet()
    return [action.name for action in actions]


class _Around(Simulators):
    """Changes what passes between the loop and a pool of whole games."""

    def __init__(self, games: Simulators) -> None:
        super().__init__(games.size)
        self._games, self.callbacks, self.infos = games, games.callbacks, games.infos

    def seconds(self) -> float:
        return self._games.seconds()

    def render(self) -> np.ndarray | None:
        return self._games.render()

    def close(self) -> None:
        self._games.close()


class _Life(NamedTuple):
    token: ArrayTree
    lives: Array | np.ndarray
    lost: Array | np.ndarray  # whether the last step lost one


class Lives(_Around):
    """A lost life ends an episode. The game goes on, with one step of NOOP or FIRE in between.

    envpool's own `episodic_life` plays up to `noop_max` frames there. It drops their rewards, and
    if the game ends in them, it begins the next without a word.
    """

    def __init__(self, games: Simulators, config: Any) -> None:
        super().__init__(games)
        self._between = _FIRE if config.use_fire_reset and "FIRE" in action_names(config) else _NOOP

    def reset(self, nonce: int) -> _Life:
        none = np.zeros(self.size, np.int32)
        return _Life(self._games.reset(nonce), none, none > 0)

    def recv(self, token: _Life) -> tuple[_Life, Outcome]:
        inner, outcome = self._games.recv(token.token)
        lost = (outcome.lives > 0) & (outcome.lives < token.lives) & ~outcome.over
        lives = jnp.where(outcome.over, 0, outcome.lives)
        return _Life(inner, lives, lost), outcome._replace(terminated=outcome.terminated | lost)

    def send(self, token: _Life, action: Array) -> _Life:
        action = jnp.where(token.lost, self._between, action)
        return token._replace(token=self._games.send(token.token, action))


class _Serve(NamedTuple):
    token: ArrayTree
    lives: Array | np.ndarray
    presses: Array | np.ndarray  # that are still due


class Serving(_Around):
    """Presses FIRE at the start of each life, or a greedy policy might idle for the whole game."""

    def reset(self, nonce: int) -> _Serve:
        none = np.zeros(self.size, np.int32)
        return _Serve(self._games.reset(nonce), none - 1, none)

    def recv(self, token: _Serve) -> tuple[_Serve, Outcome]:
        inner, outcome = self._games.recv(token.token)
        began = (token.lives < 0) | (outcome.lives < token.lives)
        # After an ending the next action is ignored, so the presses start a step later.
        lives = jnp.where(outcome.terminated | outcome.truncated, -1, outcome.lives)
        return _Serve(inner, lives, jnp.where(began, _PRESSES, token.presses)), outcome

    def taken(self, token: _Serve, action: Array) -> Array:
        return jnp.where(token.presses > 0, _FIRE, action)

    def send(self, token: _Serve, action: Array) -> _Serve:
        inner = self._games.send(token.token, self.taken(token, action))
        return _Serve(inner, token.lives, jnp.maximum(token.presses - 1, 0))


def _ale_settings(name: str) -> dict[str, Any]:
    register_ids()
    spec = gymnasium.registry.get(name)
    return spec.kwargs if spec and str(spec.entry_point).startswith("ale_py") else {}
