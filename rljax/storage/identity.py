"""What makes two runs' env and code the same. Resuming, sweeps and reports all ask here."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from rljax.agents import AGENTS
from rljax.config import format_1
from rljax.config.resolving import Config
from rljax.datasets.opening import dataset_digest
from rljax.envs import EnvOptions, preset_keys
from rljax.envs.constructor import imported_env
from rljax.envs.envpool.atari import own_protocol
from rljax.envs.gymnasium.registry import is_users_id
from rljax.errors import UsageError
from rljax.files import replacing
from rljax.learning.custom.custom_network import make_network
from rljax.learning.custom.custom_term import make_term
from rljax.learning.custom.custom_transform import make_transform
from rljax.learning.options.agent_options import ALL_PARTS, NETWORKS
from rljax.references import imported
from rljax.secrets import looks_secret, variables_in
from rljax.storage.fingerprint import fingerprint
from rljax.storage.folder import RunFolder

PARTS = "agent", "env", *ALL_PARTS, "critic_network", "observation_function", "dataset"
# These say how an env is run or learned from, and leave alone the game that is scored.
_NOT_OF_THE_GAME = "num_threads", "episodic_life", "use_fire_reset"

# What a run's own use of its parts has made of each digest, as when an env counts its instances.
_BEFORE_USE: dict[str, str] = {}


class Identity(NamedTuple):
    """By role, a digest of each part that is more than a built-in name."""

    digests: dict[str, str]
    stamps: dict[str, float]  # when each file of the user's code was last changed

    @classmethod
    def of(cls, parts: Mapping[str, Any]) -> Self:
        prints = {role: fingerprint(part) for role, part in parts.items()}
        files = {file for own in prints.values() for file in own.files}
        digests = {role: _BEFORE_USE.get(x.digest, x.digest) for role, x in prints.items()}
        return cls(digests, _stamps(files))

    def is_current(self) -> bool:
        """Whether a process that imports the parts now would get the same code."""
        return _stamps(set(self.stamps)) == self.stamps

    def check(self, folder: RunFolder, config: Config) -> None:
        """Refuse to go on in a folder whose run was made with other code."""
        noted = read_digests(folder)
        changed = [x for x in self.digests | noted if self.digests.get(x) not in noted.get(x, ())]
        if config.run.as_format_1 and not noted:
            changed = format_1.edited_parts(folder.path, config)
        if "dataset" in changed:
            raise UsageError(
                f"The dataset has changed since {folder.path.name} began. Use a new name or folder."
            )
        if changed:
            raise UsageError(
                f"The code of the {changed[0]} has changed since {folder.path.name} began, or a "
                "value that it reads. Use a new name or folder, or if that makes no difference to "
                "the run, say so with --same-code (same_code=True)."
            )

    def note(self, folder: RunFolder) -> None:
        """A run that has begun keeps its earlier digests, which are taken to mean the same."""
        noted = read_digests(folder) if folder.has_begun() else {}
        both = {x: list(dict.fromkeys([*noted.get(x, ()), new])) for x, new in self.digests.items()}
        if both != read_digests(folder):
            with replacing(folder.identity) as file:
                file.write(json.dumps(both, indent=2).encode() + b"\n")


def read_digests(folder: RunFolder) -> dict[str, list[str]]:
    try:
        return dict(json.loads(folder.identity.read_bytes())) if folder.identity.exists() else {}
    except ValueError, TypeError:
        raise UsageError(f"{folder.identity} is damaged. Restore it, or delete it.") from None


@contextmanager
def identified(parts: Mapping[str, Any]) -> Iterator[Identity]:
    """What the parts change in themselves while they are used here is not an edit."""
    identity = Identity.of(parts)
    try:
        yield identity
    finally:
        for role, part in parts.items():
            _BEFORE_USE[fingerprint(part).digest] = identity.digests[role]


def parts_of(config: Config) -> dict[str, Any]:
    """The user's own objects, whether the config holds them or their names."""
    agent, run = config
    parts: dict[str, Any] = {}
    for role, part in agent.own_code().items():
        if role in NETWORKS:
            parts[role] = make_network(part, getattr(agent, f"{role}_options"), f"{role}_options")
        elif role in ("terms", "transforms"):
            parts[role] = list(map(make_term if role == "terms" else make_transform, part))
        else:
            parts[role] = imported(part, role)
    if type(agent) not in AGENTS.values():
        parts["agent"] = type(agent)
    if run.dataset is not None:
        parts["dataset"] = dataset_digest(run.dataset)
    return parts | parts_of_env(run)


def parts_of_env(options: EnvOptions) -> dict[str, Any]:
    env = None if preset_keys(options)[0] else imported_env(options.env)
    env = None if isinstance(env, str) and not is_users_id(env) else env
    names = [name for name in variables_in(options.env_options) if not looks_secret(name)]
    parts = {
        "env": (env, [os.environ.get(name) for name in names]) if names else env,
        "observation_function": imported(options.observation_function, "observation_function"),
    }
    return {role: part for role, part in parts.items() if part is not None}


def env_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a flattened config that, with its name and code, decide which env it is."""
    settings = {
        name: value
        for name, value in config.items()
        if name.startswith("env_options.") and name.partition(".")[2] not in _NOT_OF_THE_GAME
    }
    limit = settings.pop("env_options.max_episode_steps", config.get("max_episode_steps"))
    if limit is not None:
        settings["max_episode_steps"] = limit
    if protocol := config.get("atari_protocol"):
        own = own_protocol(str(config.get("env")).removeprefix("ale_py:"))
        if (protocol == "sticky") != (own == "sticky"):
            settings["atari_protocol"] = "sticky" if protocol == "sticky" else "classic"
    return settings


def _stamps(files: set[str]) -> dict[str, float]:
    stamps = {}
    for file in files:
        with suppress(OSError):  # code that was typed at a prompt
            stamps[file] = Path(file).stat().st_mtime
    return stamps
