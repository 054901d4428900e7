"""Which env to run, and how to shape it."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from rljax.envs.spec import MASK_KEY, MASK_KEYS
from rljax.errors import UsageError
from rljax.options import Count, Integer, NonNegative, Options, Positive, Real
from rljax.references import reference
from rljax.secrets import with_variables

CONFIG_FORMAT = 2
BackendName = Literal["auto", "envpool", "envpool-callback", "gymnasium", "gymnasium-async", "jax"]
Protocol = Literal["classic", "sticky", "atari-100k"]


def _span(value: Any) -> Any:
    if isinstance(value, slice):
        value = ":".join(str(x or "") for x in (value.start, value.stop, value.step))
    if not (isinstance(value, str) and re.fullmatch(r"\d*:\d*(:(0*[1-9]\d*)?)?", value)):
        raise ValueError("should be START:STOP or START:STOP:STEP, as in 29:210:3")
    return value


def _env(value: Any) -> Any:
    if isinstance(value, int | float | list | dict | None):
        raise ValueError("should be an id, a module:name, an env or a function that makes one")
    return value


Span = Annotated[str, BeforeValidator(_span)]
_NumberOrName = Annotated[Integer | str, Field(union_mode="left_to_right")]


class EnvOptions(Options):
    """Which env to run, and how to shape its observations, actions and rewards."""

    env: Annotated[Any, BeforeValidator(_env)]
    """An envpool, Gymnasium or ALE id, or module:name of a function that returns an env."""
    env_options: dict[str, JsonValue] = Field(default_factory=dict)
    """Arguments for the env's constructor. ${NAME} in a text is that environment variable."""
    backend: BackendName = "auto"
    """What steps the env. auto prefers envpool, and gives a slow Python env worker processes."""
    num_workers: Annotated[Count, Field(le=1_024)] | None = None
    """Worker processes for a Gymnasium env. none chooses by the cores and the env's speed."""
    atari_protocol: Protocol | None = None
    """classic, sticky or atari-100k. none is the id's own."""
    max_episode_steps: Count | None = None
    """Truncate episodes here. none keeps the env's own limit."""
    actions: Annotated[tuple[_NumberOrName, ...], Field(min_length=1)] | None = None
    """The only discrete actions that the agent may take, by number or name."""
    action_mask: bool = True
    """Obey the mask in the env's observation, info or action_masks(), if it has one."""
    stateful_wrappers: bool = False
    """Allow wrappers that change between episodes, though evaluation starts with new ones."""
    action_repeat: Annotated[Count, Field(le=1_024)] = 1
    """Env steps for which each action is held, with their rewards summed."""
    frame_stack: Annotated[Count, Field(le=256)] = 1
    """Successive frames in an observation."""
    reward_scale: Real = 1.0
    """Multiplies the rewards that the agent learns from."""
    reward_clip: Positive | None = None
    """Then clips them to plus and minus this."""
    crop_rows: Span | None = None
    """The rows of a picture to keep, as START:STOP:STEP."""
    crop_columns: Span | None = None
    """The same for its columns."""
    grey: bool = False
    """Turn a picture's three colours into one channel."""
    observation_noise: NonNegative = 0.0
    """Standard deviation of normal noise on each number observed."""
    observation_noise_mode: Literal["additive", "multiplicative"] = "additive"
    """x + noise, or x * (1 + noise)."""
    observation_function: Any = None
    """module:name of a JAX function, from one observation to what the agent sees."""
    log_info: tuple[str, ...] = ()
    """Keys of the env's info to log with each training episode."""
    config_format: Annotated[Count, Field(le=CONFIG_FORMAT)] | None = None
    """Noted in a run's config.yaml, so that it keeps the behaviour of the rljax that wrote it."""

    @property
    def as_format_1(self) -> bool:
        """Whether the run keeps the behaviour of rljax 0.1."""
        return self.config_format == 1

    @property
    def mask_keys(self) -> tuple[str, ...]:
        """The names under which a mask is obeyed."""
        if not self.action_mask:
            return ()
        return (MASK_KEY,) if self.as_format_1 else MASK_KEYS

    @property
    def label(self) -> str:
        """The env's name in messages."""
        # gymnax makes a pair of an env and its parameters.
        return reference(self.env[0] if isinstance(self.env, tuple) and self.env else self.env)

    def constructor_options(self) -> tuple[dict[str, Any], int | None]:
        """`env_options` without the time limit, and the limit from either place."""
        options: dict[str, Any] = with_variables(self.env_options)
        limit = options.pop("max_episode_steps", self.max_episode_steps)
        limit = EnvOptions(env=self.env, max_episode_steps=limit).max_episode_steps
        if self.max_episode_steps not in (None, limit):
            raise UsageError("max_episode_steps differs from the one in env_options. Set only one.")
        return options, limit
