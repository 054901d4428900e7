"""One-step temporal-difference errors. Q-values and masks are `[*batch, actions]`."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.losses import actions
from rljax.losses.actions import select
from rljax.losses.jitting import compiled, held
from rljax.shapes import check_shapes, check_shapes_or_scalars


@compiled
def td_learning(
    v_tm1: Array, r_t: Array, discount_t: ArrayLike, v_t: Array, stop_target_gradients: bool = True
) -> Array:
    """TD error (Sutton, 1988). Only `v_tm1` gets a gradient.

    Args:
        v_tm1: The value of the state that was left, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        v_t: The value of the next state, `[*batch]`.
        stop_target_gradients: Whether to keep gradients out of the target.
    """
    check_shapes(v_tm1.shape, r_t=r_t, v_t=v_t)
    check_shapes_or_scalars(v_tm1.shape, discount_t=discount_t)
    return held(r_t + discount_t * v_t, stop_target_gradients) - v_tm1


@compiled
def q_learning(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t: Array,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """TD error of Q-learning (Watkins, 1989). Only `q_tm1` gets a gradient.

    Args:
        q_tm1: Q-values of the state that was left, `[*batch, actions]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_t: Q-values of the next state, `[*batch, actions]`.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1)
    check_shapes(q_tm1.shape, q_t=q_t, legal_t=legal_t)
    v_t = actions.best_value(q_t, legal_t)
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, v_t, stop_target_gradients)


@compiled
def double_q_learning(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t_value: Array,
    q_t_selector: Array,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """TD error of Double Q-learning (van Hasselt et al., 2016). Only `q_tm1` gets a gradient.

    Args:
        q_tm1: Q-values of the state that was left, `[*batch, actions]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_t_value: Q-values that evaluate the next action, `[*batch, actions]`.
        q_t_selector: Q-values that choose it, `[*batch, actions]`.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1)
    check_shapes(q_tm1.shape, q_t_value=q_t_value, q_t_selector=q_t_selector, legal_t=legal_t)
    v_t = select(actions.only_legal(q_t_value, legal_t), actions.best_action(q_t_selector, legal_t))
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, v_t, stop_target_gradients)


@compiled
def sarsa(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t: Array,
    a_t: Array,
    stop_target_gradients: bool = True,
) -> Array:
    """TD error of SARSA (Rummery and Niranjan, 1994). Only `q_tm1` gets a gradient.

    Args:
        q_tm1: Q-values of the state that was left, `[*batch, actions]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_t: Q-values of the next state, `[*batch, actions]`.
        a_t: The action taken in the next state, as an integer, `[*batch]`.
        stop_target_gradients: Whether to keep gradients out of the target.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1, a_t=a_t)
    check_shapes(q_tm1.shape, q_t=q_t)
    v_t = select(q_t, a_t)
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, v_t, stop_target_gradients)


@compiled
def expected_sarsa(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t: Array,
    probs_a_t: Array,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """TD error of expected SARSA (van Seijen et al., 2009). Only `q_tm1` gets a gradient.

    With `legal_t`, the probabilities of the legal actions are scaled to sum to 1.

    Args:
        q_tm1: Q-values of the state that was left, `[*batch, actions]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_t: Q-values of the next state, `[*batch, actions]`.
        probs_a_t: The policy's probabilities in the next state, `[*batch, actions]`.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1)
    check_shapes(q_tm1.shape, q_t=q_t, probs_a_t=probs_a_t, legal_t=legal_t)
    v_t = actions.expected_value(q_t, actions.legal_probs(probs_a_t, legal_t), legal_t)
    return td_learning(select(q_tm1, a_tm1), r_t, discount_t, v_t, stop_target_gradients)


@compiled
def munchausen_q_learning(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t: Array,
    q_tm1_target: Array,
    temperature: ArrayLike = 0.03,
    alpha: ArrayLike = 0.9,
    clip: ArrayLike = -1.0,
    *,
    legal_tm1: Array | None = None,
    legal_t: Array | None = None,
) -> Array:
    """TD error of Munchausen DQN (Vieillard et al., 2020). Only `q_tm1` gets a gradient.

    The reward gains `alpha` times the action's log-probability, scaled by `temperature` and held
    above `clip`. The bootstrap is a soft maximum.

    Args:
        q_tm1: Q-values of the state that was left, `[*batch, actions]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_t: The target network's Q-values of the next state, `[*batch, actions]`.
        q_tm1_target: Its Q-values of the state that was left, `[*batch, actions]`.
        temperature: The temperature of the softmax policy, a scalar.
        alpha: The weight of the log-probability that is added to the reward, a scalar.
        clip: The floor on `temperature` times that log-probability, a scalar.
        legal_tm1: The earlier state's legal actions, `[*batch, actions]`. None allows all.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1, r_t=r_t)
    check_shapes(
        q_tm1.shape, q_t=q_t, q_tm1_target=q_tm1_target, legal_tm1=legal_tm1, legal_t=legal_t
    )
    check_shapes((), temperature=temperature, alpha=alpha, clip=clip)
    bonus = munchausen_bonus(q_tm1_target, a_tm1, temperature, alpha, clip, legal_tm1)
    v_t = actions.soft_value(q_t, temperature, legal_t)
    return td_learning(select(q_tm1, a_tm1), r_t + bonus, discount_t, v_t)


def munchausen_bonus(
    q: Array,
    action: Array,
    temperature: ArrayLike,
    alpha: ArrayLike,
    clip: ArrayLike,
    legal: Array | None,
) -> Array:
    """`alpha` times the action's log-probability, scaled by `temperature` and held above `clip`."""
    own_value = select(actions.only_legal(q, legal), action)
    return jnp.clip(own_value - actions.soft_value(q, temperature, legal), clip, 0) * alpha
