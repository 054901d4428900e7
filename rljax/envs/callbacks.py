"""Calls from a compiled program to Python that never raise inside it."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.experimental import io_callback

from rljax.envs.interface import Envs, Outcome
from rljax.envs.spec import EnvSpec


class CallbackEnvs(Envs):
    """Envs that are stepped from Python.

    An exception that crossed into XLA would lose the donated training state. So it is kept for
    `raise_error`, and from then on each row is `first`, and so the end of no transition.
    """

    def __init__(self, spec: EnvSpec, size: int) -> None:
        super().__init__(spec, size)
        self._error: BaseException | None = None
        rewards, no = np.zeros(size, np.float32), np.zeros(size, bool)
        frames = np.zeros((size, *spec.frame_shape), spec.frame_dtype)
        self._broken = Outcome(frames, rewards, no, no, rewards, no, broken=np.True_)

    def raise_error(self) -> None:
        if self._error is not None:
            raise self._error

    def _call(self, function: Callable[..., Any], fallback: Any, *arguments: Array) -> Any:
        """Trace an ordered call to `function`, whose result is cast to the types of `fallback`."""
        templates, structure = jax.tree.flatten(fallback)

        def guarded(*arrays: Array) -> list[np.ndarray]:
            if self._error is None:
                try:
                    leaves = jax.tree.leaves(function(*map(np.array, arrays)))
                    pairs = zip(leaves, templates, strict=True)
                    return [np.asarray(x, like.dtype).reshape(like.shape) for x, like in pairs]
                except BaseException as error:
                    self._error = error
            return templates

        leaves = io_callback(guarded, templates, *arguments, ordered=True)
        # Without this barrier XLA:GPU may duplicate the call, and then aborts.
        return jax.tree.unflatten(structure, jax.lax.optimization_barrier(leaves))
