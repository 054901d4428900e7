"""The complete loss of each agent that learns Q-values, one per sample.

`terminated` zeroes the bootstrap; a truncated step is not terminated. For n-step transitions,
`reward` is the discounted sum and `gamma` holds each sample's `gamma ** steps`. Only the first
argument gets a gradient. `huber_delta=None` gives half the squared error.
"""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actions, categorical, quantile, returns, value
from rljax.losses.jitting import compiled
from rljax.losses.regression import huber_loss, l2_loss
from rljax.shapes import check_axes, check_shapes, check_shapes_or_scalars, check_shapes_or_shared


def discounts(
    batch: tuple[int, ...], terminated: Array, gamma: ArrayLike, **others: Array | None
) -> Array:
    """Each sample's discount, after checking that it and `others` have one value per sample."""
    check_shapes(batch, terminated=terminated, **others)
    check_shapes_or_scalars(batch, gamma=gamma)
    return jnp.where(terminated, 0, gamma)


@compiled
def error_loss(error: Array, huber_delta: ArrayLike | None) -> Array:
    """`huber_loss`, or `l2_loss` if `huber_delta` is None.

    Args:
        error: The errors, in any shape.
        huber_delta: The error past which the loss is linear, a scalar or in the shape of `error`.
    """
    check_shapes_or_scalars(error.shape, huber_delta=huber_delta)
    return l2_loss(error) if huber_delta is None else huber_loss(error, huber_delta)


@compiled
def dqn(
    *,
    q: Array,
    action: Array,
    reward: Array,
    next_q: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_online_q: Array | None = None,
    next_legal: Array | None = None,
    huber_delta: ArrayLike | None = 1.0,
) -> Array:
    """The loss of DQN. With `next_online_q` it is Double DQN.

    Args:
        q: The online network's Q-values, `[*batch, actions]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q: The target network's Q-values of the next state, `[*batch, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_online_q: The online network's `next_q`, which then chooses the next action.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        huber_delta: The error past which the loss is linear. None gives half the squared error.
    """
    discount = discounts(q.shape[:-1], terminated, gamma, action=action, reward=reward)
    check_shapes(q.shape, next_q=next_q, next_online_q=next_online_q, next_legal=next_legal)
    transition = q, action, reward, discount, next_q
    if next_online_q is None:
        error = value.q_learning(*transition, legal_t=next_legal)
    else:
        error = value.double_q_learning(*transition, next_online_q, legal_t=next_legal)
    return error_loss(error, huber_delta)


@compiled
def munchausen_dqn(
    *,
    q: Array,
    target_q: Array,
    action: Array,
    reward: Array,
    next_q: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    temperature: ArrayLike = 0.03,
    alpha: ArrayLike = 0.9,
    clip: ArrayLike = -1.0,
    legal: Array | None = None,
    next_legal: Array | None = None,
    huber_delta: ArrayLike | None = 1.0,
) -> Array:
    """The loss of Munchausen DQN, over `munchausen_q_learning`.

    Args:
        q: The online network's Q-values, `[*batch, actions]`.
        target_q: The target network's, for the same observation, `[*batch, actions]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q: The target network's Q-values of the next state, `[*batch, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        temperature: The temperature of the softmax policy, a scalar.
        alpha: The weight of the log-probability that is added to the reward, a scalar.
        clip: The floor on `temperature` times that log-probability, a scalar.
        legal: The legal actions, `[*batch, actions]`. None allows all.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        huber_delta: The error past which the loss is linear. None gives half the squared error.
    """
    discount = discounts(q.shape[:-1], terminated, gamma, action=action, reward=reward)
    check_shapes(q.shape, target_q=target_q, next_q=next_q, legal=legal, next_legal=next_legal)
    transition = q, action, reward, discount, next_q, target_q
    error = value.munchausen_q_learning(
        *transition, temperature, alpha, clip, legal_tm1=legal, legal_t=next_legal
    )
    return error_loss(error, huber_delta)


@compiled
def hl_gauss_dqn(
    *,
    logits: Array,
    atoms: Array,
    action: Array,
    reward: Array,
    next_q: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_online_q: Array | None = None,
    next_legal: Array | None = None,
    sigma: ArrayLike = 0.75,
) -> Array:
    """DQN's target under `hl_gauss_loss`. `categorical_mean` turns logits into Q-values.

    Args:
        logits: The online network's logits, `[*batch, actions, atoms]`.
        atoms: The return that each bin stands for, evenly spaced and increasing, `[atoms]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q: The target network's Q-values of the next state, `[*batch, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_online_q: The online network's `next_q`, which then chooses the next action.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        sigma: The standard deviation of the target's Gaussian, in bins, a scalar.
    """
    discount = discounts(logits.shape[:-2], terminated, gamma, action=action, reward=reward)
    later = {"next_q": next_q, "next_online_q": next_online_q, "next_legal": next_legal}
    check_shapes(logits.shape[:-1], **later)
    chooser = next_q if next_online_q is None else next_online_q
    # The TD error of a prediction of zero is the target itself.
    target = value.double_q_learning(
        jnp.zeros_like(next_q), action, reward, discount, next_q, chooser, legal_t=next_legal
    )
    return categorical.hl_gauss_loss(atoms, actions.pick(logits, action, -2), target, sigma)


@compiled
def pqn(
    *,
    q: Array,
    action: Array,
    reward: Array,
    next_q: Array,
    terminated: Array,
    truncated: Array,
    gamma: ArrayLike = 0.99,
    q_lambda: ArrayLike = 0.65,
    next_legal: Array | None = None,
    huber_delta: ArrayLike | None = None,
) -> Array:
    """PQN, on a rollout with its time axis first.

    Args:
        q: The network's Q-values, `[time, *batch, actions]`.
        action: The action taken, as an integer, `[time, *batch]`.
        reward: The reward, `[time, *batch]`.
        next_q: Q-values of the next state, `[time, *batch, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[time, *batch]`.
        truncated: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
        gamma: The discount, `[time, *batch]` or a scalar.
        q_lambda: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        next_legal: The next state's legal actions, `[time, *batch, actions]`. None allows all.
        huber_delta: The error past which the loss is linear. None gives half the squared error.
    """
    steps = {"action": action, "reward": reward, "truncated": truncated}
    discount = discounts(q.shape[:-1], terminated, gamma, **steps)
    check_shapes(q.shape, next_q=next_q, next_legal=next_legal)
    check_shapes_or_scalars(reward.shape, q_lambda=q_lambda)
    error = returns.q_lambda(
        q, action, reward, discount, next_q, q_lambda, truncated_t=truncated, legal_t=next_legal
    )
    return error_loss(error, huber_delta)


@compiled
def c51(
    *,
    logits: Array,
    atoms: Array,
    action: Array,
    reward: Array,
    next_logits: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_online_logits: Array | None = None,
    next_legal: Array | None = None,
) -> Array:
    """The loss of C51. With `next_online_logits` it is Rainbow's.

    Args:
        logits: The online network's logits, `[*batch, actions, atoms]`.
        atoms: The return that each atom stands for, increasing, `[atoms]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_logits: The target network's logits of the next state, `[*batch, actions, atoms]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_online_logits: The online network's `next_logits`, which then choose the next action.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    discount = discounts(logits.shape[:-2], terminated, gamma, action=action, reward=reward)
    check_shapes(logits.shape, next_logits=next_logits, next_online_logits=next_online_logits)
    check_shapes(logits.shape[:-1], next_legal=next_legal)
    chooser = next_logits if next_online_logits is None else next_online_logits
    selector = categorical.categorical_mean(atoms, chooser)
    return categorical.categorical_double_q_learning(
        atoms, logits, action, reward, discount, atoms, next_logits, selector, legal_t=next_legal
    )


@compiled
def qrdqn(
    *,
    quantiles: Array,
    action: Array,
    reward: Array,
    next_quantiles: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_online_quantiles: Array | None = None,
    next_legal: Array | None = None,
    huber_param: float = 1.0,
) -> Array:
    """The loss of QR-DQN, whose quantiles are at the midpoints of equal fractions.

    Args:
        quantiles: The online network's quantiles, `[*batch, quantiles, actions]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_quantiles: The target network's, of the next state, `[*batch, quantiles, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_online_quantiles: The online network's `next_quantiles`, which then choose the action.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        huber_param: The Huber threshold, a Python number. 0 gives the plain pinball loss.
    """
    check_axes((*quantiles.shape[:-2], "quantiles", "actions"), quantiles=quantiles)
    count = quantiles.shape[-2]
    return (huber_param or 1) * iqn(
        quantiles=quantiles,
        fractions=(jnp.arange(count) + 0.5) / count,
        action=action,
        reward=reward,
        next_quantiles=next_quantiles,
        terminated=terminated,
        gamma=gamma,
        next_online_quantiles=next_online_quantiles,
        next_legal=next_legal,
        huber_param=huber_param,
    )


@compiled
def iqn(
    *,
    quantiles: Array,
    fractions: Array,
    action: Array,
    reward: Array,
    next_quantiles: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_online_quantiles: Array | None = None,
    next_legal: Array | None = None,
    huber_param: float = 1.0,
) -> Array:
    """The loss of IQN, whose quantiles are at any `fractions`.

    Args:
        quantiles: The online network's quantiles, `[*batch, quantiles, actions]`.
        fractions: The fractions of `quantiles`, `[*batch, quantiles]` or `[quantiles]`.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_quantiles: The target network's, of the next state, `[*batch, quantiles, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_online_quantiles: The online network's `next_quantiles`, which then choose the action.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        huber_param: The Huber threshold, a Python number. 0 gives the plain pinball loss.
    """
    batch, count = quantiles.shape[:-2], quantiles.shape[-1]
    discount = discounts(batch, terminated, gamma, action=action, reward=reward)
    chooser = next_quantiles if next_online_quantiles is None else next_online_quantiles
    later = {"next_quantiles": next_quantiles, "next_online_quantiles": chooser}
    check_axes((*batch, "quantiles", count), quantiles=quantiles, **later)
    check_shapes_or_shared(quantiles.shape[:-1], fractions=fractions)
    check_shapes((*batch, count), next_legal=next_legal)
    transition = quantiles, lax.stop_gradient(fractions), action, reward, discount
    return quantile.implicit_quantile_q_learning(
        *transition, chooser, next_quantiles, huber_param, legal_t=next_legal
    )


@compiled
def munchausen_iqn(
    *,
    quantiles: Array,
    fractions: Array,
    target_q: Array,
    action: Array,
    reward: Array,
    next_quantiles: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    temperature: ArrayLike = 0.03,
    alpha: ArrayLike = 0.9,
    clip: ArrayLike = -1.0,
    legal: Array | None = None,
    next_legal: Array | None = None,
    huber_param: float = 1.0,
) -> Array:
    """The loss of Munchausen IQN (Vieillard et al., 2020), which is also BTR's.

    Args:
        quantiles: The online network's quantiles, `[*batch, quantiles, actions]`.
        fractions: The fractions of `quantiles`, `[*batch, quantiles]` or `[quantiles]`.
        target_q: The target network's Q-values of the same observation, `[*batch, actions]`. BTR
            uses the online network's.
        action: The action taken, as an integer, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_quantiles: The target network's, of the next state, `[*batch, quantiles, actions]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        temperature: The temperature of the softmax policy, a scalar.
        alpha: The weight of the log-probability that is added to the reward, a scalar.
        clip: The floor on `temperature` times that log-probability, a scalar.
        legal: The legal actions, `[*batch, actions]`. None allows all.
        next_legal: The next state's legal actions, `[*batch, actions]`. None allows all.
        huber_param: The Huber threshold, a Python number. 0 gives the plain pinball loss.
    """
    batch, count = quantiles.shape[:-2], quantiles.shape[-1]
    discount = discounts(batch, terminated, gamma, action=action, reward=reward)
    check_axes((*batch, "quantiles", count), quantiles=quantiles, next_quantiles=next_quantiles)
    check_shapes_or_shared(quantiles.shape[:-1], fractions=fractions)
    check_shapes((*batch, count), target_q=target_q, legal=legal, next_legal=next_legal)
    check_shapes((), temperature=temperature, alpha=alpha, clip=clip)

    bonus = value.munchausen_bonus(target_q, action, temperature, alpha, clip, legal)
    next_q = next_quantiles.mean(-2)
    policy = jnp.exp(actions.log_policy(next_q / temperature, next_legal))[..., None, :]
    # Each quantile lies as far from the soft value as the policy's quantiles do from their means.
    mask = None if next_legal is None else next_legal[..., None, :]
    spread = actions.expected_value(next_quantiles - next_q[..., None, :], policy, mask)
    later = actions.soft_value(next_q, temperature, next_legal)[..., None] + spread
    target = (reward + bonus)[..., None] + discount[..., None] * later
    fractions, target = lax.stop_gradient((fractions, target))
    taken = actions.pick(quantiles, action, -1)
    loss = quantile.quantile_regression_loss(taken, fractions, target, huber_param)
    return loss / (huber_param or 1)
