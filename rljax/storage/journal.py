"""Files of JSON rows, which only grow."""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rljax.errors import UsageError
from rljax.files import replacing, sync


def read_rows(path: Path, last_step: float = math.inf) -> list[dict[str, Any]]:
    """Those up to a checkpoint's `last_step`. A last line that a kill cut short is left out."""
    lines = (path.read_bytes() if path.exists() else b"").splitlines(keepends=True)
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and (row := json.loads(line))["step"] <= last_step:
                rows.append(row)
        except ValueError, LookupError, TypeError:
            if number < len(lines):
                raise UsageError(f"{path}, line {number} is not a row of JSON.") from None
    return rows


class Journal:
    def __init__(self, path: Path) -> None:
        self.path, self._size, self._waiting = path, 0, b""

    def restart(self, rows: Iterable[dict[str, Any]]) -> None:
        """Make these the whole file."""
        text = _lines(rows)
        if text != (self.path.read_bytes() if self.path.exists() else b""):
            with replacing(self.path) as file:
                file.write(text)
        self._size = len(text)

    def append(self, rows: Iterable[dict[str, Any]]) -> None:
        """Rows that could not be written are tried again with the next."""
        self._waiting += _lines(rows)
        if not self._waiting:
            return
        try:
            with self.path.open("ab") as file:
                file.write(self._waiting)
        except OSError:
            if self.path.exists():
                os.truncate(self.path, self._size)
            raise
        self._size, self._waiting = self._size + len(self._waiting), b""

    def sync(self) -> None:
        self.append(())
        if self._size:
            sync(self.path)


def _lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()
