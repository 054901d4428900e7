"""A policy as one file: its weights, and its functions as StableHLO from `jax.export`.

The functions take the weights as arguments, so one export serves all of a run's seeds.
"""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import export
from jax.custom_batching import sequential_vmap
from pydantic import TypeAdapter

from rljax.envs import ContinuousActions, EnvSpec
from rljax.errors import UsageError
from rljax.loop import Actor
from rljax.run.files import replacing
from rljax.run.trees import filled, named

FORMAT = 1
PLATFORMS = "cpu", "cuda", "rocm", "tpu"


def spec_to_data(spec: EnvSpec) -> dict[str, Any]:
    return TypeAdapter(EnvSpec).dump_python(spec, mode="json")


def spec_from_data(data: dict[str, Any]) -> EnvSpec:
    return TypeAdapter(EnvSpec).validate_python(data)


@dataclass(frozen=True)
class Programs:
    spec: EnvSpec
    _perceive: export.Exported
    _act: export.Exported
    memory_size: int
    made: str  # when, and with which jax

    @classmethod
    def of(cls, spec: EnvSpec, weights: Any, perceive: Callable, actor: Actor) -> Self:
        """For a batch of any size. `weights` are one seed's."""
        (size,) = export.symbolic_shape("batch")

        def batch(dtype: Any, *shape: int) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct((size, *shape), dtype)

        seen = jax.eval_shape(lambda: spec.observations(1))

        def perceive_leaves(raw: list, mask: Any) -> list:
            return jax.tree.leaves(perceive(_like(spec.raw, raw), mask))

        def act_once(arrays: dict, *inputs: Any) -> tuple:
            # One sample at a time, so that no network has to cope with a batch of unknown size.
            memory, leaves, first = jax.tree.map(lambda x: x[None], inputs)
            results = actor.act(filled(weights, arrays), memory, _like(seen, leaves), first)
            return tuple(x[0] for x in results)

        def exported(function: Callable, *arguments: Any) -> export.Exported:
            with _without_source_paths():
                made = export.export(jax.jit(function), platforms=PLATFORMS)(*arguments)
            return export.deserialize(made.serialize())  # which not every export can be

        raw = [batch(x.dtype, spec.stack, *x.shape) for x in jax.tree.leaves(spec.raw)]
        mask = None
        if spec.mask == "info" and not isinstance(spec.actions, ContinuousActions):
            mask = batch(bool, spec.actions.total)
        stacks = [batch(x.dtype, *x.shape[1:]) for x in jax.tree.leaves(seen)]
        inputs = named(weights), batch(np.float32, actor.memory_size), stacks, batch(bool)
        return cls(
            spec,
            exported(perceive_leaves, raw, mask),
            exported(jax.vmap(act_once, (None, 0, 0, 0)), *inputs),
            actor.memory_size,
            f"{date.today()} with jax {jax.__version__}",
        )

    def perceive(self, stacks: Any, mask: Any) -> Any:
        leaves = self._perceive.call(jax.tree.leaves(stacks), mask)
        return _like(jax.eval_shape(lambda: self.spec.observations(1)), leaves)

    @property
    def actor(self) -> Actor:
        @sequential_vmap  # an export has no batching rule, and evaluation maps over seeds
        def act(weights: Any, memory: Any, stacks: Any, first: Any) -> tuple:
            return self._act.call(named(weights), memory, jax.tree.leaves(stacks), first)

        return Actor(self.memory_size, act)

    def write(self, path: Path, weights: Any) -> None:
        about = {"format": FORMAT, "made": self.made, "memory_size": self.memory_size}
        texts: dict[str, Any] = {
            "about": json.dumps(about | {"spec": spec_to_data(self.spec)}).encode(),
            "perceive": self._perceive.serialize(),
            "act": self._act.serialize(),
        }
        arrays: dict[str, Any] = {name: np.frombuffer(x, np.uint8) for name, x in texts.items()}
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays | named({"weights": weights}))

    @classmethod
    def read(cls, path: Path) -> tuple[Self, dict[str, np.ndarray]]:
        """Also the weights, by name."""
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            about = json.loads(arrays.pop("about").tobytes())
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise UsageError(f"{path} is not a policy file, or is damaged.") from None
        if about["format"] > FORMAT:
            raise UsageError(f"{path} has format {about['format']}, so it needs a newer rljax.")
        try:
            perceive, act = (
                export.deserialize(bytearray(arrays.pop(x))) for x in ("perceive", "act")
            )
            act.mlir_module()
        except Exception as error:
            raise UsageError(
                f"jax {jax.__version__} cannot read {path}, made on {about['made']}. "
                "Make it again from its run with `rljax export`."
            ) from error
        weights = {  # NumPy stores bfloat16 as two bytes of no type
            name.removeprefix("weights/"): x.view(jnp.bfloat16) if x.dtype.kind == "V" else x
            for name, x in arrays.items()
        }
        spec = spec_from_data(about["spec"])
        return cls(spec, perceive, act, about["memory_size"], about["made"]), weights


@contextmanager
def _without_source_paths() -> Iterator[None]:
    """A file that is handed over should not tell where its maker keeps their code."""
    setting = "jax_traceback_in_locations_limit"
    before = getattr(jax.config, setting)
    jax.config.update(setting, 0)
    try:
        yield
    finally:
        jax.config.update(setting, before)


def _like(tree: Any, leaves: list) -> Any:
    return jax.tree.unflatten(jax.tree.structure(tree), leaves)
