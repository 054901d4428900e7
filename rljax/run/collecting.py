"""A run's replay as the episodes of a dataset."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rljax.config.run_options import RunOptions
from rljax.datasets.episodes import episodes_in
from rljax.datasets.minari_files import write_minari
from rljax.envs import EnvSpec
from rljax.errors import UsageError
from rljax.replay import Masked, Row, unmasked
from rljax.storage import snapshot
from rljax.storage.folder import RunFolder


def write_replay(path: Path, folder: RunFolder, run: RunOptions, spec: EnvSpec, index: int) -> int:
    """Replay has only the frames that the agent saw, and its rewards after any clipping."""
    checkpoint = folder.checkpoints.newest()
    if checkpoint is None:
        raise UsageError(f"The checkpoints of {folder.path} are gone, and its replay with them.")
    to_env = jax.jit(spec.actions.to_env)

    def chunks() -> Iterator[Row]:
        for rows in snapshot.stored_rows(checkpoint, spec, index):
            action: Any = np.asarray(jax.vmap(to_env)(rows.action))
            legal = rows.frame.legal if isinstance(rows.frame, Masked) else None
            reward = rows.reward / np.float32(run.reward_scale or 1)
            yield Row(unmasked(rows.frame), rows.age, reward, rows.terminated, action, legal)

    changed = run.observation_function is not None or run.observation_noise > 0
    about = f"The replay of {checkpoint.record['config']['agent']} on {spec.name}."
    episodes = (rows for _, rows in episodes_in(chunks()))
    return write_minari(path, episodes, spec, about, changed or spec.frame != spec.raw)
