"""Why a sweep's trial did not finish, as a file in its folder."""

from contextlib import suppress
from pathlib import Path

ERROR = "error.txt"


def noted_error(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        return (path / ERROR).read_text("utf-8").partition("\n")[0]
    return None


def note_error(path: Path, message: str, details: str) -> None:
    with suppress(OSError):  # a full disk, which the exit status still shows
        (path / ERROR).write_text(f"{' '.join(message.split())}\n\n{details}", "utf-8")
