"""A run's settings: what the user gave, merged over a preset and validated once."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax

from rljax.agents import AGENTS, AgentOptions, ReplayOptions, Task
from rljax.config import format_1
from rljax.config.config_file import ARGUMENTS, read_config
from rljax.config.presets import kinds_of, preset_values, protocol_values
from rljax.config.run_options import UNSAVED, Device, RunOptions
from rljax.datasets.opening import IN_MEMORY
from rljax.envs import EnvFactory, EnvSpec, preset_keys, stored_name
from rljax.envs.env_options import CONFIG_FORMAT
from rljax.errors import UsageError, did_you_mean
from rljax.learning.architecture import OBSERVATION_KINDS
from rljax.options import refuse_unknown
from rljax.references import imported, reference
from rljax.secrets import without_secrets

# The options that presets set, and that decide the shapes or the meaning of a run's weights.
_OF_WEIGHTS = (
    *("hidden_sizes", "layer_norm", "critic_layer_norm", "activation", "encoder", "dueling"),
    *("shared_torso", "shared_encoder", "num_atoms", "v_min", "v_max"),
    *("encoder_width", "spectral_norm", "pool_size", "separate_streams", "hl_gauss"),
    *("critic_hidden_sizes", "bottleneck", "residual", "residual_expansion", "categorical"),
    *("smooth_log_std", "normalize_observations", "normalize_rewards"),
)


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
    def resolve(
        cls, agent: AgentOptions | str, given: Mapping[str, Any], spec: EnvSpec | None = None
    ) -> Self:
        """Merge what is set on `agent`, then `given`, over the preset for that agent and env.

        Without the env's `spec` it is good only for making the env. `for_env` then completes it.
        """
        config, unused = cls.effective(agent, given, spec)
        for error in unused.values():
            raise error
        return config

    @classmethod
    def effective(
        cls, agent: AgentOptions | str, given: Mapping[str, Any], spec: EnvSpec | None = None
    ) -> tuple[Self, dict[str, UsageError]]:
        """`resolve` without those of `given` that have no effect, and why each has none."""
        kind = type(agent) if isinstance(agent, AgentOptions) else agent_named(agent)
        on_agent = agent.given() if isinstance(agent, AgentOptions) else {}
        values = format_1.upgraded_config({**on_agent, **given})
        config = cls._over_preset(kind, values, kinds_of(spec))
        reasons = config.agent.unused()
        if spec is None and reasons.keys() & {*on_agent, *given}:
            for seen in OBSERVATION_KINDS:  # whose preset may yet give an option its effect
                there = cls._over_preset(kind, values, [seen]).agent.unused()
                reasons = {name: x for name, x in reasons.items() if name in there}
        if not (config.run.eval_greedy or kind.stochastic):
            reasons["eval_greedy"] = f"on {kind.label()}, whose policy is always greedy"
        if config.run.dataset is not None and not issubclass(kind, ReplayOptions):
            reasons["dataset"] = f"on {kind.label()}, which has no replay"
        unused = {name: UsageError(f"{name} has no effect {x}.") for name, x in reasons.items()}
        for name in unused.keys() & on_agent.keys():
            raise unused[name]
        unused = {name: error for name, error in unused.items() if name in given}
        if unused:  # and without those, the options that go with them have none either
            used = {name: x for name, x in given.items() if name not in unused}
            config, more = cls.effective(agent, used, spec)
            return config, unused | more
        config.agent.check_overrides()
        return config, {}

    @classmethod
    def _over_preset(
        cls, kind: type[AgentOptions], given: Mapping[str, Any], kinds: list[str]
    ) -> Self:
        agent, run = cls.exactly(kind, given)
        hindsight = getattr(agent, "hindsight", False)
        preset: dict[str, Any] = {"eval_greedy": not kind.stochastic}
        values = partial(preset_values, kind, run.preset, *preset_keys(run), kinds, hindsight)
        device = run.sized_for or device_in_use()
        preset |= values(device)
        if run.config_format:  # a run's own config lists all of them, whatever presets say today
            preset.pop("env_options", None)
        else:
            matters = values("cpu") != values("accelerator")
            given = {**given, "sized_for": device if matters else None}
        protocol = protocol_values(given.get("atari_protocol", preset.get("atari_protocol")))
        inherited = _inherited(kind, run.warm_start)
        config = cls.exactly(kind, merge(preset | protocol | inherited, given))
        warm = config.agent.when_warm() if run.warm_start is not None else {}
        if implied := config.agent.implied_by(given) | warm | inherited:
            return cls.exactly(kind, merge(preset | protocol | implied, given))
        return config

    @classmethod
    def with_factory(
        cls, agent: AgentOptions | str, given: Mapping[str, Any]
    ) -> tuple[Self, EnvFactory]:
        """`resolve`, and check the env."""
        factory = EnvFactory(cls.resolve(agent, given).run)
        return cls.for_env(agent, given, factory), factory

    @classmethod
    def for_env(
        cls, agent: AgentOptions | str, given: Mapping[str, Any], factory: EnvFactory
    ) -> Self:
        """`resolve`, with the preset for the env's spaces and a vector env's own size."""
        config = cls.resolve(agent, given, factory.spec)
        run = config.run
        if size := factory.backend.size:
            wanted = run.num_envs if "num_envs" in given else max(1, size // run.num_seeds)
            if wanted * run.num_seeds != size:
                raise UsageError(
                    f"{run.label} has {size} envs, but num_seeds {run.num_seeds} x "
                    f"num_envs {wanted} needs {wanted * run.num_seeds}."
                )
            config = config._replace(run=run.model_copy(update={"num_envs": wanted}))
        if run.eval_every and not factory.backend.reusable:
            raise UsageError(
                f"eval_every needs envs of its own, but there is only one {run.label}. "
                "Pass a function that makes it."
            )
        return config

    def task(self, spec: EnvSpec, slots_per_env: int = 1) -> Task:
        run = self.run
        return Task(
            spec,
            slots_per_env * run.num_envs,
            run.total_steps,
            slots_per_env,
            run.warm_start is not None,
        )

    def as_dict(self) -> dict[str, Any]:
        """The flat form that a config file has."""
        function = self.run.observation_function
        named: dict[str, Any] = {
            "env": stored_name(self.run),
            "observation_function": function and reference(function),
            "config_format": self.run.config_format or CONFIG_FORMAT,
        }
        if not isinstance(start := self.run.warm_start, str | None):
            named["warm_start"] = (
                str(start.path.resolve()) if getattr(start, "path", None) else UNSAVED
            )
        if not isinstance(self.run.dataset, str | None):
            named["dataset"] = IN_MEMORY
        run = self.run.model_copy(update=named).model_dump(mode="json")
        return storable({"agent": self.agent.label()} | run | self.agent.as_dict())


def device_in_use() -> Device:
    return "cpu" if jax.default_backend() == "cpu" else "accelerator"


def _inherited(kind: type[AgentOptions], start: Any) -> dict[str, Any]:
    """What a warm start's weights were made for, which today's preset may not be."""
    config = getattr(start, "config", {})
    if isinstance(start, str):
        with suppress(UsageError):  # a run that has begun needs it no more, and others are refused
            config = format_1.upgraded_config(read_config(Path(start, "config.yaml"), scale=1_000))
    return {
        name: config[name] for name in _OF_WEIGHTS if name in config and name in kind.model_fields
    }


def storable(config: Mapping[str, Any]) -> dict[str, Any]:
    """With a variable in place of each secret that is for a constructor."""
    groups = config.keys() & ARGUMENTS
    return {**config, **{name: without_secrets(config[name]) for name in groups}}


def check_same_spaces(now: EnvSpec, then: EnvSpec) -> None:
    if replace(now, name=then.name) != then:
        raise UsageError(f"{now.name} no longer has the spaces that this run learned on.")


def agent_option_names(kind: type[AgentOptions], values: Mapping[str, Any]) -> list[str]:
    """The options of an agent and its loss, which share one namespace with a run's."""
    names = kind.names(values)
    if taken := set(names) & {
        *RunOptions.model_fields,
        "agent",
        "callbacks",
        "config",
        "help",
        "out",
        "progress",
        "same_code",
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


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With dotted names for the entries of `env_options` and the like."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{key}": part for key, part in flattened(value).items()}
        else:
            flat[name] = value
    return flat
