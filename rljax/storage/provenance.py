"""What a run was made with."""

import platform
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import distributions
from itertools import pairwise
from typing import Any

import jax

from rljax.secrets import looks_secret, without_secrets

_LIBRARIES = "rljax jax jaxlib flax optax numpy envpool gymnasium ale-py orbax-checkpoint"


def provenance(step: int) -> dict[str, Any]:
    """Of a start or a resumption at `step`. The commit is that of the current folder."""
    versions = {
        name: found.version for name in _LIBRARIES.split() for found in distributions(name=name)
    }
    commit = _git("rev-parse", "HEAD")
    return {
        "step": step,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": command(),
        "git_commit": commit,
        "git_dirty": commit and bool(_git("status", "--porcelain", "--untracked-files=no")),
        "device": f"{jax.default_backend()} ({jax.devices()[0].device_kind}, {platform.machine()})",
        "versions": {"python": platform.python_version(), **versions},
    }


def command() -> str:
    """Without secrets, which may follow a flag, or be in the VALUE of NAME=VALUE."""
    words = []
    for before, word in pairwise(["", *sys.argv]):
        name, equals, _ = word.partition("=")
        if equals and any(map(looks_secret, re.findall(r"([\w.-]+)['\"]?\s*[=:]", word))):
            word = f"{name}=..."
        flag = before if before.startswith("-") and "=" not in before else ""
        words.append(without_secrets(word, flag))
    return shlex.join(words)


def _git(*arguments: str) -> str | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(
        ["git", "--no-optional-locks", *arguments], capture_output=True, text=True
    )
    return None if done.returncode else done.stdout.strip()
