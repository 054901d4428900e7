"""The complete losses of the agents that learn a policy, one per sample.

Every array is `[*batch]`. `terminated` and `gamma` are as in `value_agents`. An actor's loss has a
gradient through the critic's values, so take it for the actor's parameters alone.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actions, actor_critic
from rljax.losses.categorical import categorical_l2_project, categorical_mean
from rljax.losses.jitting import compiled
from rljax.losses.policy_gradients import clipped_surrogate_pg_loss, clipped_value_loss
from rljax.losses.regression import l2_loss
from rljax.losses.value import td_learning
from rljax.losses.value_agents import discounts, error_loss
from rljax.shapes import check_axes, check_shapes, check_shapes_or_scalars

_LARGEST_LOG_RATIO = 20  # far past any clipping, and small enough to square without overflow


@compiled
def ddpg_critic(
    *, q: Array, reward: Array, next_q: Array, terminated: Array, gamma: ArrayLike = 0.99
) -> Array:
    """The squared TD error. Only `q` gets a gradient.

    Args:
        q: The critic's value of the action taken, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q: The target critic's value of the next state and action, `[*batch]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
    """
    discount = discounts(q.shape, terminated, gamma, reward=reward, next_q=next_q)
    return jnp.square(td_learning(q, reward, discount, next_q))


@compiled
def ddpg_actor(*, q: Array) -> Array:
    """Minus the critic's value of the actor's own action. In TD3, the first critic's.

    Args:
        q: That value, `[*batch]`.
    """
    return -q


@compiled
def ensemble_critic(
    *,
    q: Array,
    reward: Array,
    next_q: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    huber_delta: ArrayLike | None = None,
) -> Array:
    """The sum of any number of critics' squared errors. Only `q` gets a gradient.

    Args:
        q: Each critic's value of the action taken, `[*batch, critics]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q: Target critics' values of the next state and action, of which the lowest counts,
            `[*batch, critics]`. There may be fewer than in `q`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        huber_delta: Errors beyond this count linearly, a scalar. None squares them all.
    """
    discount = discounts(q.shape[:-1], terminated, gamma, reward=reward)
    check_axes((*q.shape[:-1], "critics"), q=q, next_q=next_q)
    target = lax.stop_gradient(reward + discount * next_q.min(-1))
    return 2 * error_loss(q - target[..., None], huber_delta).sum(-1)


@compiled
def categorical_critic(
    *,
    logits: Array,
    atoms: Array,
    reward: Array,
    next_logits: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
    next_bonus: ArrayLike = 0.0,
) -> Array:
    """The sum of critics' cross-entropies to the target distribution with the lowest mean.

    Only `logits` gets a gradient.

    Args:
        logits: Each critic's logits for the action taken, `[*batch, critics, atoms]`.
        atoms: The return that each atom stands for, increasing, `[atoms]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_logits: Target critics' logits for the next state and action,
            `[*batch, critics, atoms]`. There may be fewer critics than in `logits`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
        next_bonus: What to add to the next state's return, `[*batch]` or a scalar. In SAC it is
            minus the temperature times the next action's log-probability.
    """
    batch = logits.shape[:-2]
    discount = discounts(batch, terminated, gamma, reward=reward)
    check_shapes(logits.shape[-1:], atoms=atoms)
    check_axes((*batch, "critics", len(atoms)), logits=logits, next_logits=next_logits)
    check_shapes_or_scalars(batch, next_bonus=next_bonus)
    lowest = actions.pick(next_logits, categorical_mean(atoms, next_logits).argmin(-1), -2)
    each_atom = jnp.broadcast_to(atoms, lowest.shape)
    points = (reward + discount * next_bonus)[..., None] + discount[..., None] * each_atom
    target = lax.stop_gradient(categorical_l2_project(points, jax.nn.softmax(lowest), atoms))
    return -(target[..., None, :] * actions.log_policy(logits, None)).sum((-2, -1))


@compiled
def td3_critic(
    *,
    q1: Array,
    q2: Array,
    reward: Array,
    next_q1: Array,
    next_q2: Array,
    terminated: Array,
    gamma: ArrayLike = 0.99,
) -> Array:
    """The sum of both critics' squared errors. Only `q1` and `q2` get a gradient.

    Args:
        q1: The first critic's value of the action taken, `[*batch]`.
        q2: The second critic's, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q1: The first target critic's value of the next state and action, `[*batch]`.
        next_q2: The second target critic's, `[*batch]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
    """
    check_shapes(q1.shape, q2=q2, next_q1=next_q1, next_q2=next_q2)
    q, next_q = jnp.stack([q1, q2], -1), jnp.stack([next_q1, next_q2], -1)
    return ensemble_critic(q=q, reward=reward, next_q=next_q, terminated=terminated, gamma=gamma)


@compiled
def sac_critic(
    *,
    q1: Array,
    q2: Array,
    reward: Array,
    next_q1: Array,
    next_q2: Array,
    next_log_prob: Array,
    terminated: Array,
    temperature: ArrayLike,
    gamma: ArrayLike = 0.99,
) -> Array:
    """The sum of both critics' `sac_critic_loss`. Only `q1` and `q2` get a gradient.

    Args:
        q1: The first critic's value of the action taken, `[*batch]`.
        q2: The second critic's, `[*batch]`.
        reward: The reward, or the discounted sum of n, `[*batch]`.
        next_q1: The first target critic's value of the next state and action, `[*batch]`.
        next_q2: The second target critic's, `[*batch]`.
        next_log_prob: The log-probability of that next action, `[*batch]`.
        terminated: Whether the episode terminated, which zeroes the bootstrap, `[*batch]`.
        temperature: The weight of the entropy, a scalar.
        gamma: The discount, or `gamma ** steps` for n steps, `[*batch]` or a scalar.
    """
    values = {"q2": q2, "next_q1": next_q1, "next_q2": next_q2, "next_log_prob": next_log_prob}
    discount = discounts(q1.shape, terminated, gamma, reward=reward, **values)
    target = reward, discount, next_q1, next_q2, next_log_prob, temperature
    return actor_critic.sac_critic_loss(q1, *target) + actor_critic.sac_critic_loss(q2, *target)


@compiled
def sac_actor(*, q1: Array, q2: Array, log_prob: Array, temperature: ArrayLike) -> Array:
    """`sac_actor_loss`, for an action that the actor has just drawn.

    Args:
        q1: The first critic's value of the action, `[*batch]`.
        q2: The second critic's, `[*batch]`.
        log_prob: The action's log-probability, `[*batch]`.
        temperature: The weight of the entropy, a scalar.
    """
    check_shapes(q1.shape, q2=q2, log_prob=log_prob)
    return actor_critic.sac_actor_loss(q1, q2, log_prob, temperature)


@compiled
def sac_temperature(*, log_temperature: Array, log_prob: Array, target_entropy: ArrayLike) -> Array:
    """`sac_temperature_loss`. Only `log_temperature` gets a gradient.

    Args:
        log_temperature: The logarithm of the entropy's weight, a scalar.
        log_prob: The log-probability of an action that the actor has drawn, `[*batch]`.
        target_entropy: The entropy that the policy should keep, a scalar.
    """
    return actor_critic.sac_temperature_loss(log_temperature, log_prob, target_entropy)


@compiled
def reinforce(*, log_prob: Array, advantage: Array) -> Array:
    """`-advantage * log_prob`, where `advantage` may be the return. It gets no gradient.

    Args:
        log_prob: The log-probability of the action taken, `[*batch]`.
        advantage: The action's advantage, `[*batch]`.
    """
    check_shapes(log_prob.shape, advantage=advantage)
    return -lax.stop_gradient(advantage) * log_prob


@compiled
def a2c(
    *,
    log_prob: Array,
    advantage: Array,
    value: Array,
    target: Array,
    entropy: Array,
    value_weight: ArrayLike = 0.5,
    entropy_weight: ArrayLike = 0.01,
) -> Array:
    """`reinforce`, plus the value's `l2_loss`, minus the entropy.

    Only `log_prob`, `value` and `entropy` get a gradient.

    Args:
        log_prob: The log-probability of the action taken, `[*batch]`.
        advantage: The action's advantage, `[*batch]`.
        value: The predicted value of the state, `[*batch]`.
        target: The return that `value` should match, `[*batch]`.
        entropy: The policy's entropy, `[*batch]`.
        value_weight: The weight of the value's loss, a scalar.
        entropy_weight: The weight of the entropy, a scalar.
    """
    check_shapes(log_prob.shape, value=value, target=target, entropy=entropy)
    check_shapes((), value_weight=value_weight, entropy_weight=entropy_weight)
    return (
        reinforce(log_prob=log_prob, advantage=advantage)
        + value_weight * l2_loss(value, lax.stop_gradient(target))
        - entropy_weight * entropy
    )


@compiled
def ppo(
    *,
    log_prob: Array,
    old_log_prob: Array,
    advantage: Array,
    value: Array,
    target: Array,
    entropy: Array,
    old_value: Array | None = None,
    clip: ArrayLike = 0.2,
    value_weight: ArrayLike = 0.5,
    entropy_weight: ArrayLike = 0.01,
) -> Array:
    """`a2c` with the clipped surrogate. With `old_value`, the value's loss is clipped too.

    Args:
        log_prob: The log-probability of the action taken, `[*batch]`.
        old_log_prob: Its log-probability under the policy that took it, `[*batch]`.
        advantage: The action's advantage, `[*batch]`.
        value: The predicted value of the state, `[*batch]`.
        target: The return that `value` should match, `[*batch]`.
        entropy: The policy's entropy, `[*batch]`.
        old_value: The value that was predicted when acting, `[*batch]`.
        clip: How far the ratio may move from 1, and `value` from `old_value`, a scalar.
        value_weight: The weight of the value's loss, a scalar.
        entropy_weight: The weight of the entropy, a scalar.
    """
    fixed = {"old_log_prob": old_log_prob, "advantage": advantage, "target": target}
    check_shapes(log_prob.shape, **fixed, value=value, entropy=entropy, old_value=old_value)
    check_shapes((), clip=clip, value_weight=value_weight, entropy_weight=entropy_weight)
    ratio = jnp.exp(jnp.minimum(log_prob - lax.stop_gradient(old_log_prob), _LARGEST_LOG_RATIO))
    if old_value is None:
        value_loss = l2_loss(value, lax.stop_gradient(target))
    else:
        value_loss = clipped_value_loss(value, old_value, target, clip)
    surrogate = clipped_surrogate_pg_loss(ratio, advantage, clip)
    return surrogate + value_weight * value_loss - entropy_weight * entropy
