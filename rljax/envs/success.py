"""Whether an episode succeeded, as the info of its last step says."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

UNTOLD, SUCCEEDED = np.int8(0), np.int8(1)  # and a failure is -1

_KEYS = "is_success", "success"


def success_in(info: Mapping[str, Any], batch: tuple[int, ...] = ()) -> Any:
    """One of the three codes for each env. An entry that is not one number tells nothing."""
    for key in _KEYS:
        value: Any = info.get(key)
        value = np.asarray(value) if isinstance(value, int | float | np.generic) else value
        is_numeric = isinstance(value, np.ndarray | jax.Array) and value.dtype.kind in "biuf"
        if is_numeric and value.size == np.prod(batch):
            return 2 * (value.reshape(batch) > 0).astype(np.int8) - 1
    return UNTOLD
