"""A run's settings: what the user gave, merged over a preset and validated once."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, JsonValue, field_validator

from rljax.agents import AGENTS, AgentOptions, Task
from rljax.envs import Backend, EnvSpec, Source, env_family, find_source
from rljax.errors import UsageError, did_you_mean
from rljax.options import Count, Options, SmallCount, Whole, refuse_unknown
from rljax.references import imported, reference
from rljax.run.presets import preset_values


class RunOptions(Options):
    """The settings that do not belong to the algorithm."""

    env: str | Callable[..., Any]
    """An envpool or Gymnasium id, or module:name of a function that returns a Gymnasium env."""
    preset: str = "default"
    """Where unset options come from: default, our quickest way to a good score, or paper."""
    total_steps: Count = 100_000
    """Env steps per seed, reset steps included, rounded up to a multiple of num_envs."""
    seed: Whole = 0
    """The first seed."""
    num_seeds: SmallCount = 1
    """Agents to train side by side, with seeds counting up from seed."""
    num_envs: SmallCount = 1
    """Copies of the env for each seed."""
    backend: Backend = "auto"
    """What steps the env. auto prefers envpool, and its XLA calls where they work."""
    frame_stack: Annotated[Count, Field(le=256)] = 1
    """Successive frames in an observation."""
    max_episode_steps: Count | None = None
    """Truncate episodes here. none keeps the env's own limit."""
    env_options: dict[str, JsonValue] = Field(default_factory=dict)
    """Arguments for the env's constructor."""
    eval_episodes: Annotated[Whole, Field(le=100_000)] = 20
    """Greedy episodes per seed in each evaluation. 0 turns evaluation off."""
    eval_every: Count | None = None
    """Env steps between evaluations. none evaluates only at the end."""
    eval_max_steps: Count = 100_000
    """Cut off an evaluation episode after this many steps."""
    log_every: Count | None = None
    """Env steps between rows of metrics. none is a hundredth of the run, up to 50,000."""

    @field_validator("env", mode="before")
    @classmethod
    def _id_or_function(cls, env: Any) -> Any:
        if not (isinstance(env, str) or callable(env)):
            raise ValueError("should be an id, or a function that returns a new Gymnasium env")
        return env

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)

    def source(self) -> Source:
        options = dict(self.env_options)
        limit = self.max_episode_steps
        if limit is not None and options.setdefault("max_episode_steps", limit) != limit:
            raise UsageError("max_episode_steps differs from the one in env_options. Set only one.")
        return find_source(self.env, self.backend, options, self.frame_stack)


class Config(NamedTuple):
    """Every setting of a run."""

    agent: AgentOptions
    run: RunOptions

    @classmethod
    def exactly(cls, kind: type[AgentOptions], values: Mapping[str, Any]) -> Self:
        """Validate flat `values`, with no preset beneath them."""
        names = agent_option_names(kind, values)
        refuse_unknown(values, [*names, *RunOptions.model_fields], kind.label())
        own = {name: value for name, value in values.items() if name in names}
        run = RunOptions(**{name: value for name, value in values.items() if name not in own})
        if run.eval_every and not run.eval_episodes:
            raise UsageError("eval_every has no effect while eval_episodes is 0.")
        return cls(kind(**own), run)

    @classmethod
    def resolve(cls, agent: AgentOptions | str, given: Mapping[str, Any]) -> Self:
        """Merge what is set on `agent`, then `given`, over the preset for that agent and env."""
        if isinstance(agent, AgentOptions):
            kind, given = type(agent), {**agent.given(), **given}
        else:
            kind = agent_named(agent)
        _, run = cls.exactly(kind, given)
        family = env_family(run.env, run.backend)
        preset = preset_values(kind, run.preset, family, reference(run.env))
        config = cls.exactly(kind, merge(preset, given))
        for name, reason in config.agent.idle().items():
            if name in given:
                raise UsageError(f"{name} has no effect {reason}.")
        return config

    def task(self, spec: EnvSpec) -> Task:
        return Task(spec, self.run.num_envs, self.run.total_steps)

    def as_dict(self) -> dict[str, Any]:
        """The flat form that a config file has."""
        run = self.run.model_copy(update={"env": reference(self.run.env)})
        return {"agent": self.agent.label()} | run.model_dump() | self.agent.as_dict()


def agent_option_names(kind: type[AgentOptions], values: Mapping[str, Any]) -> list[str]:
    """The options of an agent and its loss, which share one namespace with a run's."""
    names = kind.names(values)
    if taken := set(names) & {
        *RunOptions.model_fields,
        "agent",
        "config",
        "help",
        "out",
        "progress",
    }:
        raise UsageError(f"Every run has an option called {min(taken)}. Rename yours.")
    return names


def agent_named(name: object) -> type[AgentOptions]:
    """A built-in agent, or the class that a `module:name` names."""
    if isinstance(name, type) and issubclass(name, AgentOptions):
        raise UsageError(f"The agent should be an instance: {name.__name__}(), not the class.")
    if isinstance(name, str) and ":" in name:
        kind = imported(name, "agent")
        if not (isinstance(kind, type) and issubclass(kind, AgentOptions)):
            raise UsageError(f"The agent {name} should be a subclass of rljax.agents.AgentOptions.")
        return kind
    if str(name).lower() not in AGENTS:
        raise UsageError(f"Unknown agent {name!r}.{did_you_mean(str(name), AGENTS)}")
    return AGENTS[str(name).lower()]


def merge(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """`upper` over `lower`. Groups of options, such as `env_options`, are merged one by one."""
    merged = {**lower, **upper}
    for name, above in upper.items():
        if isinstance(below := lower.get(name), Mapping) and isinstance(above, Mapping):
            merged[name] = {**below, **above}
    return merged
