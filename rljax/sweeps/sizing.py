"""The one kind of device that all of a sweep's presets are sized for, wherever it is planned."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rljax.files import refusing_unwritable

_NOTE = "sized_for.txt"


def settled_device(out: Path, here: Callable[[], str]) -> str:
    """That which the first to plan the sweep in `out` found `here`."""
    note = out / _NOTE
    if not note.exists():
        with refusing_unwritable(note):
            out.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=out) as folder:
                draft = Path(folder, _NOTE)
                draft.write_text(here())
                with suppress(FileExistsError):  # of several jobs that start at once, one wins
                    os.link(draft, note)
    return note.read_text("utf-8-sig").strip()
