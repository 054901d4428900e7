"""The one kind of device that all of a sweep's presets are sized for, wherever it is planned."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rljax.errors import UsageError
from rljax.files import refusing_unwritable


class Sizing:
    """The first to plan the sweep in `out` decides, by what it finds `here`."""

    def __init__(self, out: Path, here: Callable[[], str]) -> None:
        self._note, self._here, self._chosen = out / "sized_for.txt", here, ""

    def device(self) -> str:
        self._chosen = self._chosen or self._noted() or self._here()
        return self._chosen

    def settle(self) -> None:
        """Note the device, if any trial asked for it. Of jobs that plan at once, one wins."""
        if not self._chosen:
            return
        with refusing_unwritable(self._note):
            self._note.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), self._note.open("x") as file:
                file.write(self._chosen)
        if self._noted() not in (self._chosen, ""):
            raise UsageError(
                f"Another process has just sized this sweep for {self._noted()}. Run it again."
            )

    def _noted(self) -> str:
        return self._note.read_text("utf-8-sig").strip() if self._note.exists() else ""
