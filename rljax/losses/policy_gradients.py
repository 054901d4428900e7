"""Losses of policies that learn from their own samples. Unlike rlax's, they do not average."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses.distributions import softmax_entropy, softmax_log_prob
from rljax.losses.jitting import compiled, held
from rljax.losses.regression import l2_loss
from rljax.shapes import check_shapes, check_shapes_or_scalars


@compiled
def policy_gradient_loss(
    logits_t: Array,
    a_t: Array,
    adv_t: Array,
    w_t: ArrayLike = 1.0,
    use_stop_gradient: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """`-w_t * adv_t * log(probability of a_t)` (Williams, 1992). No gradient reaches `adv_t`.

    Args:
        logits_t: The policy's logits, `[*batch, actions]`.
        a_t: The action taken, as an integer, `[*batch]`.
        adv_t: The action's advantage, `[*batch]`.
        w_t: Each sample's weight, `[*batch]` or a scalar.
        use_stop_gradient: Whether to keep gradients out of `adv_t`.
        legal_t: The legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(logits_t.shape[:-1], a_t=a_t, adv_t=adv_t)
    check_shapes(logits_t.shape, legal_t=legal_t)
    check_shapes_or_scalars(adv_t.shape, w_t=w_t)
    return -softmax_log_prob(logits_t, a_t, legal=legal_t) * held(adv_t, use_stop_gradient) * w_t


@compiled
def entropy_loss(logits_t: Array, w_t: ArrayLike = 1.0, *, legal_t: Array | None = None) -> Array:
    """`-w_t` times the policy's entropy. Gradients flow through it.

    Args:
        logits_t: The policy's logits, `[*batch, actions]`.
        w_t: Each sample's weight, `[*batch]` or a scalar.
        legal_t: The legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(logits_t.shape, legal_t=legal_t)
    check_shapes_or_scalars(logits_t.shape[:-1], w_t=w_t)
    return -softmax_entropy(logits_t, legal=legal_t) * w_t


@compiled
def clipped_surrogate_pg_loss(
    prob_ratios_t: Array, adv_t: Array, epsilon: ArrayLike, use_stop_gradient: bool = True
) -> Array:
    """Minus PPO's clipped objective (Schulman et al., 2017). No gradient reaches `adv_t`.

    Args:
        prob_ratios_t: The action's probability, new policy over old policy, `[*batch]`.
        adv_t: The action's advantage, `[*batch]`.
        epsilon: How far the ratio may move from 1 before it is clipped, a scalar.
        use_stop_gradient: Whether to keep gradients out of `adv_t`.
    """
    check_shapes(prob_ratios_t.shape, adv_t=adv_t)
    check_shapes((), epsilon=epsilon)
    # Clipping before multiplying lets an infinite ratio give a finite loss where it is clipped.
    gain = adv_t >= 0
    limit = jnp.where(gain, 1 + epsilon, 1 - epsilon)
    clipped = jnp.where(gain, prob_ratios_t > limit, prob_ratios_t < limit)
    return -jnp.where(clipped, limit, prob_ratios_t) * held(adv_t, use_stop_gradient)


@compiled
def clipped_value_loss(v_t: Array, old_v_t: Array, target_t: Array, epsilon: ArrayLike) -> Array:
    """The larger `l2_loss` of `v_t`, and of it kept within `epsilon` of `old_v_t`, as in PPO.

    Only `v_t` gets a gradient.

    Args:
        v_t: The predicted value, `[*batch]`.
        old_v_t: The value that was predicted when acting, `[*batch]`.
        target_t: The return that `v_t` should match, `[*batch]`.
        epsilon: How far `v_t` may move from `old_v_t` before it is clipped, a scalar.
    """
    check_shapes(v_t.shape, old_v_t=old_v_t, target_t=target_t)
    check_shapes((), epsilon=epsilon)
    old_v_t, target_t, epsilon = lax.stop_gradient((old_v_t, target_t, epsilon))
    clipped = v_t.clip(old_v_t - epsilon, old_v_t + epsilon)
    return jnp.maximum(l2_loss(v_t, target_t), l2_loss(clipped, target_t))
