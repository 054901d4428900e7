"""The learned weights of all seeds, stored by Orbax with the env's spec beside them."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from rljax.envs import EnvSpec
from rljax.errors import UsageError

FORMAT = 1


def save_weights(checkpoints: Path, step: int, params: Any, spec: EnvSpec) -> None:
    """`params` are NumPy arrays, which tie the checkpoint to no device."""
    from orbax.checkpoint import PyTreeCheckpointer

    metadata = {"format": FORMAT, "spec": json.dumps(asdict(spec))}
    with PyTreeCheckpointer() as checkpointer:
        checkpointer.save(checkpoints.resolve() / str(step), params, custom_metadata=metadata)


def load_weights(checkpoints: Path) -> tuple[Any, EnvSpec]:
    """The latest weights and the spec of the env that they were trained on."""
    from orbax.checkpoint import PyTreeCheckpointer

    steps = [int(path.name) for path in checkpoints.glob("*") if path.name.isdigit()]
    if not steps:
        raise UsageError(f"{checkpoints} holds no weights. They are saved when a run stops.")
    path = checkpoints.resolve() / str(max(steps))
    with PyTreeCheckpointer() as checkpointer:
        metadata = checkpointer.metadata(path).custom_metadata
        if metadata["format"] > FORMAT:
            raise UsageError(f"{path} has format {metadata['format']}, so it needs a newer rljax.")
        return checkpointer.restore(path), TypeAdapter(EnvSpec).validate_json(metadata["spec"])
