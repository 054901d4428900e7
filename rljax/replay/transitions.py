"""n-step transitions, assembled from a ring when they are sampled."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rljax.replay.ring import Ring


class Transition(NamedTuple):
    """Up to n steps of one episode. Its target is `reward + discount * value(next_observation)`."""

    observation: Array
    action: Array
    reward: Array  # discounted sum over the steps
    discount: Array  # gamma ** steps, or 0 if the episode terminated
    next_observation: Array
    valid: Array  # False for an episode's final row, from which no step was taken


def transitions_at(
    ring: Ring, time: Array, env: Array, n_step: int, gamma: ArrayLike
) -> Transition:
    """The transitions from the rows at `time` and `env`, each cut at the end of its episode."""
    ahead = jnp.arange(n_step)[:, None]
    later = ring.at(time[None] + 1 + ahead, env[None])
    steps = jnp.where(later.first, ahead, n_step).min(0)
    reward = jnp.where(ahead < steps[None], gamma**ahead * later.reward, 0).sum(0)
    return Transition(
        observation=ring.observation(time, env),
        action=ring.at(time, env).action,
        reward=reward,
        discount=jnp.where(ring.at(time + steps, env).terminated, 0, gamma**steps),
        next_observation=ring.observation(time + steps, env),
        valid=steps > 0,
    )


def sample_uniform(ring: Ring, key: Array, size: int, n_step: int, gamma: ArrayLike) -> Transition:
    """`size` transitions, with replacement. The ring must hold more than `n_step` rows."""
    starts = ring.count - n_step - ring.oldest
    # The bias of the modulo is under one part in a thousand up to four million rows per env.
    time_bits, env_bits = jax.random.bits(key, (2, size), jnp.uint32)
    time = ring.oldest + (time_bits % starts.astype(jnp.uint32)).astype(jnp.int32)
    env = (env_bits % ring.num_envs).astype(jnp.int32)
    return transitions_at(ring, time, env, n_step, gamma)
