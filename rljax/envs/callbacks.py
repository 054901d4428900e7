"""Calls from a compiled program to Python that never raise inside it."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from chex import ArrayTree
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback


class Callbacks:
    """An exception that crossed into XLA would lose the donated training state.

    So it is kept for `raise_error`, and from then on each call only returns its fallback.
    """

    def __init__(self) -> None:
        self._error: BaseException | None = None

    def raise_error(self) -> None:
        if self._error is not None:
            raise self._error

    def __call__(self, function: Callable[..., Any], fallback: Any, *arguments: ArrayTree) -> Any:
        """Trace a call to `function`, whose result has the shapes of `fallback`.

        Calls within a step keep their order only if each takes a result of the one before.
        """
        templates, structure = jax.tree.flatten(fallback)
        inputs, signature = jax.tree.flatten(arguments)
        count, templates = len(templates), templates or [np.False_]  # XLA needs a result

        def fill(context: Any, outputs: list, *arrays: Any) -> None:
            if self._error is None:
                try:
                    result = function(
                        *jax.tree.unflatten(signature, [np.asarray(x).copy() for x in arrays])
                    )
                    _copy(outputs, jax.tree.leaves(result) or templates)
                    return
                except BaseException as error:
                    self._error = error
            _copy(outputs, templates)

        def fresh(*arrays: Any) -> list[np.ndarray]:
            outputs = [np.empty_like(like) for like in templates]
            fill(None, outputs, *arrays)
            return outputs

        if jax.default_backend() == "cpu":  # writes in place, in a tenth of the time
            leaves = buffer_callback(fill, templates, has_side_effect=True)(*inputs)
        else:
            leaves = io_callback(fresh, templates, *inputs, ordered=True)
        # Without this barrier XLA:GPU may duplicate the call, and then aborts.
        return jax.tree.unflatten(structure, jax.lax.optimization_barrier(leaves)[:count])


def _copy(outputs: list, values: list) -> None:
    for output, value in zip(outputs, values, strict=True):
        np.asarray(output)[...] = value
