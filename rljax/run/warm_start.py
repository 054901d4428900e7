"""Beginning a run from another run's weights and normalisers."""

from typing import Any

import jax
import numpy as np

from rljax.config.run_options import RunOptions
from rljax.errors import UsageError
from rljax.run.result import Run, load
from rljax.trees import fitted


def warm_weights(run: RunOptions, like: Any) -> Any:
    """Each seed's weights, or None without a warm start. The other run's seeds take turns.

    Args:
        run: The new run's options, whose `warm_start` names the other run.
        like: The new run's weights, whose names and shapes the other's must have.
    """
    if run.warm_start is None:
        if run.warm_start_from != "last":
            raise UsageError("warm_start_from has no effect without warm_start.")
        return None
    if not isinstance(run.warm_start, Run | str):
        raise UsageError("warm_start should be a run, or its folder.")
    other = run.warm_start if isinstance(run.warm_start, Run) else load(run.warm_start)
    weights: Any = jax.tree.map(
        lambda x: x[np.arange(run.num_seeds) % len(x)], other.chosen(run.warm_start_from)
    )
    # A term that only the other run had is left behind. NaN has one that it lacked start afresh.
    terms = jax.tree.map(
        lambda x: np.full((run.num_seeds, *x.shape[1:]), np.nan, np.float32), like.get("terms", {})
    )
    terms |= {name: x for name, x in weights.get("terms", {}).items() if name in terms}
    return fitted(like, weights | {"terms": terms}, f"The warm start {other.path or 'run'}")
