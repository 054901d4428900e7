"""Keeping passwords and keys out of what a run writes, by naming environment variables."""

import os
import re
from collections.abc import Mapping
from typing import Any

from rljax.errors import UsageError

_VARIABLE = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)\}")
_SECRET_NAME = re.compile(
    r"(^|_)((api|access|private|secret|license|auth)_?key|secret|pass(word|wd|phrase)|pwd"
    r"|credentials?|auth(orization)?|token)$"
)
_TOKEN_OF_TEXT = re.compile(r"(^|_)(bos|eos|pad|unk|sep|cls|mask|start|end|stop)_token$")
_PASSWORD_IN_URL = re.compile(r"(://[^\s/:@]*:)([^\s/]+)(@)")


def looks_secret(name: str) -> bool:
    """As `api_key`, `hfToken` and `X-Api-Key` do."""
    words = _words(name).lower()
    return bool(_SECRET_NAME.search(words)) and not _TOKEN_OF_TEXT.search(words)


def without_secrets(value: Any, name: str = "") -> Any:
    """`value` with `${RLJAX_NAME}` in place of each secret text, where NAME is its key."""
    if isinstance(value, Mapping):
        # All that lies within `credentials`, say, is secret too.
        suffix = f"_{name}" if looks_secret(name) else ""
        return {key: without_secrets(part, f"{key}{suffix}") for key, part in value.items()}
    if isinstance(value, list):
        return [without_secrets(part, name) for part in value]
    if not isinstance(value, str) or not value or _VARIABLE.search(value):
        return value
    variable = f"RLJAX_{_words(name).upper()}"
    if looks_secret(name):
        return f"${{{variable}}}"
    return _PASSWORD_IN_URL.sub(rf"\1${{{variable}_PASSWORD}}\3", value)


def with_variables(value: Any, name: str = "") -> Any:
    """`value` with each `${NAME}` in its texts replaced by that environment variable."""
    if isinstance(value, Mapping):
        return {key: with_variables(part, str(key)) for key, part in value.items()}
    if isinstance(value, list):
        return [with_variables(part, name) for part in value]
    if not isinstance(value, str):
        return value
    for variable in variables_in(value):
        if variable not in os.environ:
            raise UsageError(f"{name} needs the environment variable {variable}, which is not set.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], value)


def variables_in(value: Any) -> list[str]:
    return _VARIABLE.findall(str(value))


def _words(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_")
