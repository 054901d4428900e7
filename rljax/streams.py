"""Random streams that branch off a key which is also used as it is."""

from enum import IntEnum

import jax
from chex import PRNGKey


class Purpose(IntEnum):
    DROPOUT, NOISE, LOSS, TERMS, TRANSFORMS, SUBSET, GOALS = range(7)


def key_for(purpose: Purpose, key: PRNGKey) -> PRNGKey:
    """Splits of `key` and draws from it count up from 0, so they never reach this one."""
    return jax.random.fold_in(key, 2**31 + purpose)
