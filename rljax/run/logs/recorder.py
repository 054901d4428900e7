"""All that a run writes as it goes: rows, trackers, checkpoints, the policy file and the curve."""

import errno
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import chain
from typing import Any

import jax

from rljax.errors import TrainingError
from rljax.files import replacing
from rljax.policy.exporter import Exporter
from rljax.policy.policy_file import spec_to_data
from rljax.run.logs.curve import draw_curve
from rljax.run.logs.trackers import TensorBoard, WeightsAndBiases
from rljax.storage.folder import RunFolder
from rljax.storage.identity import Identity
from rljax.storage.journal import Journal
from rljax.storage.status import DONE

_LEAST_SECONDS = 60.0  # between checkpoints
_SHARE = 0.02  # of the time, that they may take


class Recorder:
    """Keeps the rows in memory too. Without a folder it writes no file."""

    def __init__(
        self,
        folder: RunFolder | None,
        config: dict[str, Any],
        exporter: Exporter,
        record: dict[str, Any],
        only_scored: bool = False,
    ) -> None:
        """`record` is that of the checkpoint that the run goes on from, or empty.

        A run that is `only_scored` ends with a summary, and no last checkpoint.
        """
        self._only_scored = only_scored
        self.folder, self._config, self._exporter = folder, config, exporter
        self.summary: dict[str, Any] = record.get("summary", {})  # at the last checkpoint
        self._saved_step = record["summary"]["steps"] if record else None
        self._wandb_id = record.get("wandb_id")
        self._journals: dict[str, Journal] = {}
        self._trackers: list[TensorBoard | WeightsAndBiases] = []
        if folder:
            self._journals = {
                "metrics": Journal(folder.metrics),
                "episodes": Journal(folder.episodes),
            }
        self.rows: dict[str, list[dict[str, Any]]] = {"metrics": [], "episodes": []}
        if folder and record:
            self.rows = folder.read_rows(record)
        self._last_save = time.perf_counter(), 1.0, 500e6  # a guess: when, seconds and bytes

    def import_writers(self) -> None:
        """They take most of a second, which a run can spend while it compiles."""
        if self.folder and not self._only_scored:
            import_module("orbax.checkpoint")
            import_module("matplotlib.figure")
        if self.folder and self._config["tensorboard"]:
            import_module("tensorboardX")

    def open(self, identity: Identity) -> None:
        """Drop what was written after that checkpoint, and start the trackers."""
        folder, config = self.folder, self._config
        if config["wandb"]:
            wandb = WeightsAndBiases(
                config["wandb"], config, folder.path if folder else None, self._wandb_id
            )
            self._trackers, self._wandb_id = [wandb], wandb.id
        if folder:
            with self._writing():
                identity.note(folder)
                folder.write_config(config)
                if self.summary.get("status") in DONE:  # but more is asked of it now
                    folder.write_summary(self.summary | {"status": "unfinished"})
                folder.checkpoints.set_aside_damaged()
                folder.metrics.touch()
                for kind, journal in self._journals.items():
                    journal.restart(self.rows[kind])
                if config["tensorboard"]:
                    self._trackers.append(TensorBoard(folder.tensorboard, self._saved_step or 0))
        self._last_save = time.perf_counter(), *self._last_save[1:]

    def add(self, kind: str, rows: list[dict[str, Any]]) -> None:
        """Rows of `metrics`, all of one step, or of `episodes`."""
        self.rows[kind] += rows
        with self._writing():
            if self.folder:
                self._journals[kind].append(rows)
            for tracker in self._trackers if kind == "metrics" else ():
                tracker.write(rows)

    def time_for_checkpoint(self, size: int, count: int) -> bool:
        """Whether `count` of `size` bytes would now take only their share of the time."""
        when, seconds, last_size = self._last_save
        expected = count * seconds * max(1, size / last_size)
        return time.perf_counter() - when > max(_LEAST_SECONDS, expected / _SHARE)

    def checkpoint(
        self,
        record: dict[str, Any],
        weights: dict[str, Any],
        parts: Iterable[tuple[str, Any]],
        size: int,
    ) -> None:
        self.summary = record["summary"]
        if self.folder is None:
            return
        started, step = time.perf_counter(), record["summary"]["steps"]
        with self._writing():
            for journal in self._journals.values():
                journal.sync()
            if self._only_scored and self.summary["status"] in DONE:
                self.folder.write_summary(self.summary)
                return
            record |= {"config": self._config, "spec": spec_to_data(self._exporter.spec)}
            record["wandb_id"] = self._wandb_id
            self.folder.checkpoints.save(step, record, chain([("weights", weights)], parts))
            self._saved_step = step
            self.copies(record["summary"], weights["last"])
        self._last_save = time.perf_counter(), time.perf_counter() - started, size

    def copies(self, summary: dict[str, Any], weights: Any) -> None:
        """The files that follow from a checkpoint."""
        if self.folder is None:
            return
        first = jax.tree.map(lambda x: x[0], weights)
        with self._writing():
            self.folder.write_summary(summary)
            self._exporter(self._config, first).write(self.folder.policy)
            with replacing(self.folder.curve) as file:
                title = f"{self._config['agent']} on {self._exporter.spec.name}"
                draw_curve(file, title, self.rows["metrics"])

    def close(self) -> None:
        for tracker in self._trackers:
            with suppress(OSError):  # which a write has reported already
                tracker.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # Orbax passes the system's on as text
            known = map(
                os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
            )
            cause = getattr(error, "strerror", None) or next(
                (x for x in known if x in str(error)), None
            )
            if not (cause and self.folder):
                raise
            kept = "It has no checkpoint yet"
            if self._saved_step is not None:
                kept = f"Its checkpoint at step {self._saved_step:,} is whole"
            raise TrainingError(
                f"Cannot write in {self.folder.path}: {cause}. {kept}. "
                "Once that is mended, go on with `rljax resume`."
            ) from None
