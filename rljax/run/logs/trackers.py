"""Rows of metrics for TensorBoard and Weights & Biases."""

import os
import shlex
import socket
import sys
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from rljax.errors import UsageError
from rljax.storage.provenance import command

_MOST_SEEDS_APART = 8

Rows = Sequence[dict[str, Any]]


def scalars(rows: Rows) -> dict[str, float]:
    """One step's means over the seeds. A few seeds are also shown apart."""
    found = {}
    for name in (name for name in rows[0] if name not in ("step", "seed")):
        values = {row["seed"]: row[name] for row in rows if row.get(name) is not None}
        if values:
            found[name] = fmean(values.values())
        if 1 < len(rows) <= _MOST_SEEDS_APART:
            found |= {f"{name}/seed_{seed}": value for seed, value in values.items()}
    return found


class TensorBoard:
    """Writes in this thread, unlike a `SummaryWriter`, so that a full disk is noticed."""

    def __init__(self, folder: Path, step: int) -> None:
        from tensorboardX import RecordWriter
        from tensorboardX.proto.event_pb2 import Event, SessionLog

        folder.mkdir(exist_ok=True)
        # TensorBoard reads the files that have `tfevents` in their names, in the order of those.
        name = f"events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{os.getpid()}"
        self._event, self._writer = Event, RecordWriter(f"{folder.resolve() / name}.{step:010}")
        self._write(file_version="brain.Event:2")
        # This hides what a run logged after the checkpoint that it now goes on from.
        self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, rows: Rows) -> None:
        values = [{"tag": tag, "simple_value": value} for tag, value in scalars(rows).items()]
        self._write(step=rows[0]["step"], summary={"value": values})

    def close(self) -> None:
        self._writer.close()

    def _write(self, **fields: Any) -> None:
        self._writer.write(self._event(wall_time=time.time(), **fields).SerializeToString())
        self._writer.flush()


def require_wandb() -> None:
    if not find_spec("wandb"):
        raise UsageError("wandb needs the extra of that name: pip install 'rljax[wandb]'")


class WeightsAndBiases:
    def __init__(
        self, project: str, config: dict[str, Any], folder: Path | None, run_id: str | None
    ) -> None:
        import wandb

        place: dict[str, Any] = {"dir": folder, "name": folder.resolve().name} if folder else {}
        if command() != shlex.join(sys.argv):  # it would upload the arguments, secret and all
            place["settings"] = wandb.Settings(x_disable_meta=True)
        try:
            self._run = wandb.init(
                project=project, id=run_id, resume="allow", reinit="create_new", **place
            )
        except wandb.Error as error:
            raise UsageError(f"Cannot start Weights & Biases: {error}") from None
        self._run.config.update(config, allow_val_change=True)
        # Its own step may only rise, so it would drop the rows that a resumed run logs again.
        self._run.define_metric("*", step_metric="step")
        self.id = self._run.id

    def write(self, rows: Rows) -> None:
        self._run.log({"step": rows[0]["step"], **scalars(rows)})

    def close(self) -> None:
        self._run.finish()
