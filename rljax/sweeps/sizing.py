"""The one kind of device that all of a sweep's presets are sized for, wherever it is planned."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rljax.files import refusing_unwritable

_NOTE = "sized_for.txt"


def settled_device(out: Path, here: Callable[[], str]) -> str:
    """That which the first to plan the sweep in `out` found `here`."""
    note = out / _NOTE
    if not note.exists():
        device = here()
        with refusing_unwritable(note):
            out.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), note.open("x") as file:  # of jobs that race, one wins
                file.write(device)
    return note.read_text("utf-8-sig").strip() or here()
