"""The complete losses of the agents that learn a policy, one per sample.

Every array is `[*batch]`. `terminated` and `gamma` are as in `value_agents`. An actor's loss has a
gradient through the critic's values, so take it for the actor's parameters alone.
"""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actor_critic
from rljax.losses.jitting import compiled
from rljax.losses.policy_gradients import clipped_surrogate_pg_loss, clipped_value_loss
from rljax.losses.regression import l2_loss
from rljax.losses.value import td_learning
from rljax.losses.value_agents import discounts
from rljax.shapes import check_shapes

_LARGEST_LOG_RATIO = 20  # far past any clipping, and small enough to square without overflow


@compiled
def ddpg_critic(
    *, q: Array, reward: Array, next_q: Array, terminated: Array, gamma: ArrayLike = 0.99
) -> Array:
    """The squared TD error. Only `q` gets a gradient."""
    discount = discounts(q.shape, terminated, gamma, reward=reward, next_q=next_q)
    return jnp.square(td_learning(q, reward, discount, next_q))


@compiled
def ddpg_actor(*, q: Array) -> Array:
    """Minus the critic's value of the actor's own action. In TD3, the first critic's."""
    return -q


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
    """The sum of both critics' squared errors. Only `q1` and `q2` get a gradient."""
    values = {"q2": q2, "next_q1": next_q1, "next_q2": next_q2}
    discount = discounts(q1.shape, terminated, gamma, reward=reward, **values)
    target = actor_critic.clipped_double_q_target(reward, discount, next_q1, next_q2)
    return jnp.square(q1 - target) + jnp.square(q2 - target)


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
    """The sum of both critics' `sac_critic_loss`. Only `q1` and `q2` get a gradient."""
    values = {"q2": q2, "next_q1": next_q1, "next_q2": next_q2, "next_log_prob": next_log_prob}
    discount = discounts(q1.shape, terminated, gamma, reward=reward, **values)
    target = reward, discount, next_q1, next_q2, next_log_prob, temperature
    return actor_critic.sac_critic_loss(q1, *target) + actor_critic.sac_critic_loss(q2, *target)


@compiled
def sac_actor(*, q1: Array, q2: Array, log_prob: Array, temperature: ArrayLike) -> Array:
    """`sac_actor_loss`, for an action that the actor has just drawn."""
    check_shapes(q1.shape, q2=q2, log_prob=log_prob)
    return actor_critic.sac_actor_loss(q1, q2, log_prob, temperature)


@compiled
def sac_temperature(*, log_temperature: Array, log_prob: Array, target_entropy: ArrayLike) -> Array:
    """`sac_temperature_loss`. Only `log_temperature` gets a gradient."""
    return actor_critic.sac_temperature_loss(log_temperature, log_prob, target_entropy)


@compiled
def reinforce(*, log_prob: Array, advantage: Array) -> Array:
    """`-advantage * log_prob`, where `advantage` may be the return. It gets no gradient."""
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
    """`a2c` with the clipped surrogate. With `old_value`, the value's loss is clipped too."""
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
