"""Returns as quantiles. A network's output is `[*batch, quantiles, actions]`.

The fractions `tau` at which it predicts are `[quantiles]`, or `[*batch, quantiles]`.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actions
from rljax.losses.jitting import compiled, held
from rljax.losses.regression import huber_loss
from rljax.shapes import check_axes, check_shapes, check_shapes_or_scalars, check_shapes_or_shared


@compiled
def quantile_regression_loss(
    dist_src: Array,
    tau_src: Array,
    dist_target: Array,
    huber_param: float = 0.0,
    stop_target_gradients: bool = True,
) -> Array:
    """The pinball loss, summed over `dist_src` and averaged over the samples in `dist_target`.

    Args:
        dist_src: The predicted quantiles, `[*batch, quantiles]`.
        tau_src: Their fractions, `[*batch, quantiles]` or `[quantiles]`.
        dist_target: Samples of the target distribution, `[*batch, samples]`.
        huber_param: The Huber threshold, a Python number. Above 0 it rounds the loss's corner.
        stop_target_gradients: Has no effect. As in rlax, both distributions get a gradient.
    """
    check_axes((*dist_src.shape[:-1], "samples"), dist_target=dist_target)
    check_shapes_or_shared(dist_src.shape, tau_src=tau_src)
    tau = jnp.broadcast_to(tau_src, dist_src.shape)

    # One target at a time, redone for the gradient, so that the pairs are never held in memory.
    @partial(jax.checkpoint, prevent_cse=False)
    def add_target(total: Array, target: Array) -> tuple[Array, None]:
        error = target[..., None] - dist_src
        distance = huber_loss(error, huber_param) if huber_param > 0 else jnp.abs(error)
        return total + jnp.where(error < 0, 1 - tau, tau) * distance, None

    zeros = jnp.zeros(dist_src.shape, jnp.result_type(dist_src, dist_target, tau, float))
    total, _ = lax.scan(add_target, zeros, jnp.moveaxis(dist_target, -1, 0), unroll=16)
    return total.sum(-1) / dist_target.shape[-1]


@compiled
def quantile_q_learning(
    dist_q_tm1: Array,
    tau_q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    dist_q_t_selector: Array,
    dist_q_t: Array,
    huber_param: float = 0.0,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """The loss of QR-DQN (Dabney et al., 2018). No gradient reaches the target.

    The three distributions may each have their own number of quantiles.

    Args:
        dist_q_tm1: Quantiles of the state that was left, `[*batch, quantiles, actions]`.
        tau_q_tm1: Their fractions, `[*batch, quantiles]` or `[quantiles]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        dist_q_t_selector: Quantiles that choose the next action, `[*batch, quantiles, actions]`.
        dist_q_t: Quantiles of the next state, `[*batch, quantiles, actions]`.
        huber_param: The Huber threshold, a Python number. 0 gives the plain pinball loss.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    batch, count = dist_q_tm1.shape[:-2], dist_q_tm1.shape[-1]
    later = {"dist_q_t_selector": dist_q_t_selector, "dist_q_t": dist_q_t}
    check_axes((*batch, "quantiles", count), dist_q_tm1=dist_q_tm1, **later)
    check_shapes_or_shared(dist_q_tm1.shape[:-1], tau_q_tm1=tau_q_tm1)
    check_shapes((*batch, count), legal_t=legal_t)
    check_shapes(batch, a_tm1=a_tm1, r_t=r_t)
    check_shapes_or_scalars(batch, discount_t=discount_t)

    a_t = actions.best_action(dist_q_t_selector.mean(-2), legal_t)
    dist_t = actions.zero_if_stuck(actions.pick(dist_q_t, a_t, -1), legal_t)
    target = r_t[..., None] + jnp.broadcast_to(discount_t, batch)[..., None] * dist_t
    dist_tm1, target = actions.pick(dist_q_tm1, a_tm1, -1), held(target, stop_target_gradients)
    return quantile_regression_loss(dist_tm1, tau_q_tm1, target, huber_param)


@compiled
def implicit_quantile_q_learning(
    dist_q_tm1: Array,
    tau_q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    dist_q_t_selector: Array,
    dist_q_t: Array,
    huber_param: float = 1.0,
    *,
    legal_t: Array | None = None,
) -> Array:
    """The loss of IQN (Dabney et al., 2018), whose fractions are drawn for each sample.

    It is `quantile_q_learning` over `huber_param`, so the slope is the same at any rounding.

    Args:
        dist_q_tm1: Quantiles of the state that was left, `[*batch, quantiles, actions]`.
        tau_q_tm1: Their fractions, `[*batch, quantiles]` or `[quantiles]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        dist_q_t_selector: Quantiles that choose the next action, `[*batch, quantiles, actions]`.
        dist_q_t: Quantiles of the next state, `[*batch, quantiles, actions]`.
        huber_param: The Huber threshold, a Python number. 0 gives the plain pinball loss.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    transition = dist_q_tm1, tau_q_tm1, a_tm1, r_t, discount_t, dist_q_t_selector, dist_q_t
    return quantile_q_learning(*transition, huber_param, legal_t=legal_t) / (huber_param or 1)
