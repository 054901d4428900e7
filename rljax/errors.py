"""The errors that rljax raises on purpose."""

import pickle
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

# What pickling raises for an object that cannot be sent to another process.
UNSENDABLE = pickle.PickleError, TypeError, RuntimeError, ValueError


class UsageError(ValueError):
    """A mistake in what was asked for. The message is one line and names the cause."""


class TrainingError(RuntimeError):
    """Training could not go on. What had been learned until then is saved.

    Attributes:
        run: The `Run` as it was when training stopped, or None if it had not begun.
    """

    run: Any = None


class EnvError(TrainingError):
    """An env raised, or returned what it should not. Its own exception is the cause."""


class ResultWarning(RuntimeWarning):
    """A seed has failed or diverged. The run's summary says the same."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message: the nearest known name, or all of a few."""
    spellings = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), spellings, n=1):
        return f" Did you mean {spellings[nearest[0]]}?"
    return f" Choose from {', '.join(spellings.values())}." if 0 < len(spellings) <= 8 else ""
