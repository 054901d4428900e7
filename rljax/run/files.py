"""Paths, and writing that a crash or a full disk cannot leave half done."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rljax.errors import UsageError


def user_path(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except (TypeError, RuntimeError):  # the second is for a ~name that is no user's
        raise UsageError(f"Bad path {path!r}: should name a file or a folder.") from None


@contextmanager
def refusing_unwritable(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole."""
    partial = path.parent / f".{path.name}.partial"
    try:
        with partial.open("wb") as file:
            yield file
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Journal:
    """A file of JSON rows. A checkpoint notes its `size`, and a resumed run cuts it back there."""

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.size, self._waiting = path, size, b""

    def read(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._whole_rows().splitlines()]

    def cut(self) -> None:
        self.size = len(self._whole_rows())
        if self.path.exists():
            os.truncate(self.path, self.size)

    def append(self, rows: Iterable[dict[str, Any]]) -> None:
        """Rows that could not be written are tried again with the next."""
        self._waiting += "".join(json.dumps(row) + "\n" for row in rows).encode()
        if not self._waiting:
            return
        try:
            with self.path.open("ab") as file:
                file.write(self._waiting)
        except OSError:
            self.cut()
            raise
        self.size, self._waiting = self.size + len(self._waiting), b""

    def sync(self) -> None:
        self.append(())
        if self.size:
            sync(self.path)

    def _whole_rows(self) -> bytes:
        text = self.path.read_bytes()[: self.size] if self.path.exists() else b""
        return text[: text.rfind(b"\n") + 1]
