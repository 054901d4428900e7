"""Policy losses."""

from jax import Array, lax

from rljax.losses.regression import l2_loss
from rljax.losses.shapes import check_shapes


def dpg_loss(a_t: Array, dqda_t: Array) -> Array:
    """Deterministic policy gradient (Silver et al., 2014). Only `a_t` gets a gradient: `-dqda_t`.

    Both are `[*batch, action_size]`. The result, `[*batch]`, is half the squared norm of `dqda_t`.
    """
    check_shapes(a_t.shape, dqda_t=dqda_t)
    # Subtracting first keeps a small dqda_t from being rounded away against the action.
    return l2_loss(lax.stop_gradient(dqda_t) + (lax.stop_gradient(a_t) - a_t)).sum(-1)
