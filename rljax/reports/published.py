"""Published Atari scores, for the runs that were played by the same rules."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rljax.envs.envpool.atari import FRAMES_PER_GAME, PROTOCOLS, own_protocol
from rljax.reports.statistics import ATARI_5

_FRAMES_PER_STEP = 4
_SHAPING = "max_episode_steps", "actions", "crop_rows", "crop_columns", "observation_function"
_HARMLESS = "env_options.num_threads", "env_options.noop_max", "env_options.use_fire_reset"


class Published(NamedTuple):
    name: str
    protocol: str
    by_frames: dict[float, tuple[float, ...]]  # the scores on the games of `ATARI_5`, in order

    @property
    def label(self) -> str:
        return f"{self.name}, published"

    def curve(self, game: str) -> list[tuple[float, float]]:
        """Env steps, and the score after so many."""
        index = list(ATARI_5).index(game)
        return [(frames / _FRAMES_PER_STEP, x[index]) for frames, x in self.by_frames.items()]


# BTR's are from Clark et al. (2025), IQN's and Rainbow's from Google's Dopamine, and PQN's from
# the repository tahashieenavaz/aftab.
PUBLISHED = (
    Published(
        "BTR",
        "sticky",
        {
            10e6: (28_400, -23.4, 13_449, 13_536, 2_070),
            20e6: (41_513, -21.0, 18_941, 31_085, 6_563),
            40e6: (77_987, -8.3, 22_191, 70_786, 15_558),
            200e6: (132_700, 23.0, 27_654, 303_923, 38_940),
        },
    ),
    Published(
        "IQN with IMPALA's encoder",
        "sticky",
        {
            10e6: (25_296, -15.4, 12_953, 8_294, 5_196),
            20e6: (31_966, -8.8, 16_033, 15_030, 12_085),
        },
    ),
    Published("Rainbow", "sticky", {199e6: (40_061, 22.1, 9_026, 8_545, 17_383)}),
    Published("PQN", "classic", {200e6: (44_177, -1.8, 15_329, 177_903, 21_923)}),
    Published("PQN with Hadamax", "classic", {200e6: (89_864, -1.4, 21_920, 201_750, 27_979)}),
)


def published_like(config: Mapping[str, Any]) -> list[Published]:
    """Those with the sticky actions, life signal, actions and frames of a flattened config."""
    protocol = config.get("atari_protocol") or own_protocol(config["env"].removeprefix("ale_py:"))
    usual = {
        **{f"env_options.{name}": value for name, value in PROTOCOLS[protocol].items()},
        "env_options.full_action_space": False,
        "env_options.max_episode_steps": FRAMES_PER_GAME // _FRAMES_PER_STEP,
    }
    changed = any(
        name.startswith("env_options.") and name not in _HARMLESS and value != usual.get(name)
        for name, value in config.items()
    )
    shaped = any(config.get(name) for name in (*_SHAPING, "observation_noise"))
    if changed or shaped or config.get("action_repeat") != _FRAMES_PER_STEP:
        return []
    return [agent for agent in PUBLISHED if agent.protocol == protocol]
