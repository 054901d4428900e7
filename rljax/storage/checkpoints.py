"""Checkpoints: folders of Orbax trees, with a record in JSON that holds each file's checksum."""

import json
import logging
import re
import shutil
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from chex import ArrayTree

from rljax.config import format_1
from rljax.errors import UsageError
from rljax.files import sync

FORMAT = 2
KEPT = 2
_RECORD = "checkpoint.json"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    record: dict[str, Any]

    def read(self, part: str) -> Any:
        """A tree of NumPy arrays, which tie it to no device."""
        with _orbax() as orbax:
            tree = orbax.restore(self.path.resolve() / part)
        if part == "weights" and self.record["format"] == 1:
            return {which: format_1.upgraded_weights(x) for which, x in tree.items()}
        return tree


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._damaged: list[Path] = []

    def save(
        self, step: int, record: dict[str, Any], parts: Iterable[tuple[str, ArrayTree]]
    ) -> None:
        """All of it appears at once, or none. Only then are older ones removed.

        The newest in which no seed had failed or diverged always stays.
        """
        partial_path, final = self.path.resolve() / ".partial", self.path / str(step)
        shutil.rmtree(partial_path, ignore_errors=True)
        try:
            partial_path.mkdir(parents=True)
            with _orbax() as orbax:
                for name, tree in parts:
                    orbax.save(partial_path / name, tree)
            for marker in partial_path.glob("*/commit_success.txt"):
                marker.write_bytes(b"")  # it names the folder, which may be private and may move
            files = (path for path in partial_path.rglob("*") if path.is_file())
            sums = {path.relative_to(partial_path).as_posix(): _checksum(path) for path in files}
            body = record | {"files": sums}
            whole = {"format": FORMAT, "checksum": _text_checksum(body), **body}
            (partial_path / _RECORD).write_text(json.dumps(whole, indent=1), encoding="utf-8")
            for path in *partial_path.rglob("*"), partial_path:
                sync(path)
            if final.exists():  # saved again after its evaluation, say
                shutil.rmtree(final.with_suffix(".old"), ignore_errors=True)
                final.rename(final.with_suffix(".old"))
            partial_path.rename(final)
        finally:
            shutil.rmtree(partial_path, ignore_errors=True)
        sync(self.path)
        others = [path for path in self._newest_first() if path.stem != final.name]
        last_good = next(filter(_all_seeds_well, [final, *others]), None)
        for path in final.with_suffix(".old"), *others[KEPT - 1 :]:
            if (
                path.exists() and path != last_good
            ):  # renamed first, so that no half of one is ever listed
                shutil.rmtree(path.rename(partial_path))

    def newest(self, part: str = "") -> Checkpoint | None:
        """The newest whose `part`, or else every part, is sound. Warns of any newer one."""
        faults = []
        for path in self._newest_first():
            try:
                checkpoint = _verified(path, part)
            except UsageError:
                raise
            except (OSError, ValueError, LookupError, TypeError) as error:
                faults.append(f"The checkpoint {path} is damaged: {error}.")
                self._damaged.append(path)
                continue
            for fault in faults:
                warnings.warn(f"{fault} Using {path} instead.", RuntimeWarning, stacklevel=3)
            return checkpoint
        if faults:
            raise UsageError(f"{faults[0]} No earlier one is sound.")
        return None

    def set_aside_damaged(self) -> None:
        """So that they take no sound checkpoint's place, but are not lost."""
        for path in self._damaged:
            taken = len(list(self.path.glob("damaged-*")))
            path.rename(path.with_name(f"damaged-{taken + 1}-{path.name}"))
        self._damaged.clear()

    def _newest_first(self) -> list[Path]:
        paths = (x for x in self.path.glob("*") if re.fullmatch(r"[0-9]+(\.old)?", x.name))
        return sorted(paths, key=lambda path: (-int(path.stem), path.suffix))


def _verified(path: Path, part: str) -> Checkpoint:
    record = json.loads((path / _RECORD).read_bytes())
    if (version := record.pop("format")) > FORMAT:
        raise UsageError(
            f"{path} has format {version}, but this rljax reads up to {FORMAT}. Upgrade it."
        )
    if record.pop("checksum") != _text_checksum(record):
        raise ValueError(f"{_RECORD} has changed")
    for name, checksum in record["files"].items():
        if name.startswith(part) and _checksum(path / name) != checksum:
            raise ValueError(f"{name} has changed")
    config = format_1.upgraded_config(record["config"])
    summary = format_1.upgraded_summary(record["summary"], config)
    return Checkpoint(path, record | {"format": version, "config": config, "summary": summary})


def _all_seeds_well(path: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((path / _RECORD).read_bytes())["summary"]
        return not (summary["failures"] or summary.get("diverged"))
    return False


def _checksum(path: Path) -> int:
    """Orbax would read a changed byte of an array without noticing."""
    total = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**22), b""):
            total = zlib.crc32(block, total)
    return total


def _text_checksum(record: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(record, sort_keys=True).encode())


@contextmanager
def _orbax() -> Iterator[Any]:
    """Each of its threads would log the error that it also raises."""
    from orbax.checkpoint import PyTreeCheckpointer

    log = logging.getLogger("absl")
    was_disabled, log.disabled = log.disabled, True
    try:
        with PyTreeCheckpointer() as checkpointer:
            yield checkpointer
    finally:
        log.disabled = was_disabled
