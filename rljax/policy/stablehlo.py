"""A policy's functions as StableHLO from `jax.export`, which stand in for a user's own code.

They take the weights as arguments, so one export serves all of a run's seeds.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from chex import ArrayTree, PRNGKey
from jax import Array, export
from jax.custom_batching import sequential_vmap
from jax.typing import DTypeLike

from rljax.config import format_1
from rljax.envs import ContinuousActions, EnvSpec
from rljax.loop import Actor
from rljax.trees import filled, named

PLATFORMS = "cpu", "cuda", "rocm", "tpu"
NAMES = "perceive", "act", "sample"  # the last only of a stochastic policy
_KEYS = "threefry2x32"


@dataclass(frozen=True)
class Programs:
    spec: EnvSpec
    exports: dict[str, export.Exported]
    memory_size: int

    @classmethod
    def of(cls, spec: EnvSpec, weights: ArrayTree, perceive: Callable, actor: Actor) -> Self:
        """For a batch of any size. `weights` are one seed's."""
        (size,) = export.symbolic_shape("batch")

        def batch(dtype: DTypeLike, *shape: int) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct((size, *shape), dtype)

        seen = jax.eval_shape(lambda: spec.observations(1))

        def perceive_leaves(raw: list, mask: Array | None) -> list:
            return jax.tree.leaves(perceive(_like(spec.raw, raw), mask))

        def act_once(
            arrays: dict, memory: Array, leaves: list, first: Array, key: Array | None = None
        ) -> tuple:
            # One sample at a time, so that no network has to cope with a batch of unknown size.
            memory, leaves, first = jax.tree.map(lambda x: x[None], (memory, leaves, first))
            key = None if key is None else jax.random.wrap_key_data(key, impl=_KEYS)
            results = actor.act(filled(weights, arrays), memory, _like(seen, leaves), first, key)
            return tuple(x[0] for x in results)

        def exported(function: Callable, *arguments: Any) -> export.Exported:
            with _without_source_paths(), jax.default_matmul_precision("highest"):
                made = export.export(jax.jit(function), platforms=PLATFORMS)(*arguments)
            return export.deserialize(made.serialize())  # which not every export can be

        raw = [batch(x.dtype, spec.stack, *x.shape) for x in jax.tree.leaves(spec.raw)]
        mask = None
        if spec.mask == "info" and not isinstance(spec.actions, ContinuousActions):
            mask = batch(bool, spec.actions.total)
        stacks = [batch(x.dtype, *x.shape[1:]) for x in jax.tree.leaves(seen)]
        inputs = named(weights), batch(np.float32, actor.memory_size), stacks, batch(bool)
        exports = {
            "perceive": exported(perceive_leaves, raw, mask),
            "act": exported(jax.vmap(act_once, (None, 0, 0, 0)), *inputs),
        }
        if actor.stochastic:
            sample = jax.vmap(act_once, (None, 0, 0, 0, 0))
            exports["sample"] = exported(sample, *inputs, batch(np.uint32, 2))
        return cls(spec, exports, actor.memory_size)

    @classmethod
    def read(cls, spec: EnvSpec, texts: Mapping[str, bytes], memory_size: int) -> Self | None:
        """None if there are none, or if this jax cannot read them."""
        try:
            exports = {name: export.deserialize(bytearray(text)) for name, text in texts.items()}
            for name in "perceive", "act":
                exports[name].mlir_module()
        except Exception:  # each release of jax fails in its own way
            return None
        return cls(spec, exports, memory_size)

    def texts(self) -> dict[str, bytes]:
        return {name: bytes(exported.serialize()) for name, exported in self.exports.items()}

    def perceive(self, stacks: ArrayTree, mask: Array | None) -> ArrayTree:
        leaves = self.exports["perceive"].call(jax.tree.leaves(stacks), mask)
        return _like(jax.eval_shape(lambda: self.spec.observations(1)), leaves)

    @property
    def actor(self) -> Actor:
        def act(
            weights: ArrayTree, memory: Array, stacks: ArrayTree, first: Array, key: PRNGKey | None
        ) -> tuple:
            exported, arrays = self.exports["act" if key is None else "sample"], named(weights)
            (wanted, *_), _ = jax.tree.unflatten(exported.in_tree, exported.in_avals)
            # A program of format 1 takes the weights by the names that they had then.
            arrays = {name: arrays[format_1.weight_name(name)] for name in wanted}
            inputs = [arrays, memory, jax.tree.leaves(stacks), first]
            if key is not None:
                inputs.append(jax.random.bits(key, (len(first), 2), np.uint32))
            # An export has no batching rule, and evaluation maps over seeds.
            return sequential_vmap(exported.call)(*inputs)

        return Actor(self.memory_size, act, "sample" in self.exports)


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
