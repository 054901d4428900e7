"""n-step transitions, assembled from a ring when they are sampled."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.replay.frames import Masked, Recalled, legal_actions
from rljax.replay.ring import Ring


class Later(NamedTuple):
    """The single steps from a transition's start on. Arrays are `[batch, steps, ...]`.

    Attributes:
        action: The action of each step. The first is the transition's own.
        reward: What the env paid for it.
        observation: What the actor saw after it.
        valid: False past the end of the episode or of the ring, where the last step repeats.
    """

    action: Array
    reward: Array
    observation: Any
    valid: Array


class Transition(NamedTuple):
    """Up to n steps of one episode. Its target is `reward + discount * value(next_observation)`.

    Attributes:
        observation: What the actor saw before the first step: an array, or a pytree of them.
        action: The action that it took there, `[batch, ...]`.
        reward: The discounted sum over the steps, `[batch]`.
        terminated: Whether the last step terminated the episode, `[batch]`.
        gamma: `gamma ** steps`, `[batch]`.
        next_observation: What the actor saw after the last step.
        weight: The weight of its loss, `[batch]`: 1, an importance weight, or 0 for a stand-in.
        index: Its time and env in the ring, `[batch, 2]`.
        first: Whether `observation` is its episode's first, `[batch]`.
        extras: What the agent noted when it took the action.
        later: The steps that follow, if a term has asked for them.
    """

    observation: Any
    action: Array
    reward: Array
    terminated: Array
    gamma: Array
    next_observation: Any
    weight: Array
    index: Array  # type: ignore[assignment]
    first: Any = None
    extras: Any = ()
    later: Later | None = None

    @property
    def discount(self) -> Array:
        """`gamma`, or 0 where the episode terminated, `[batch]`."""
        return jnp.where(self.terminated, 0, self.gamma)

    def outcome(self) -> dict[str, Array]:
        """The arguments of that name for a complete loss, such as `losses.dqn`."""
        outcome = {
            name: getattr(self, name) for name in ("action", "reward", "terminated", "gamma")
        }
        legal = legal_actions(self.next_observation)
        return outcome if legal is None else outcome | {"next_legal": legal}

    def map_observations(self, change: Callable[[Any, PRNGKey], Any], key: PRNGKey) -> Transition:
        """With all of its observations changed, the later ones too. Action masks stay as they are.

        Args:
            change: Takes a batch of observations and a key of its own, and returns another.
            key: A random key.
        """

        def changed(observation: Any, key: PRNGKey) -> Any:
            if isinstance(observation, Recalled):  # all steps of a sequence change alike
                steps = jax.vmap(changed, (1, None), 1)(observation.steps, key)
                return replace(observation, steps=steps)
            if isinstance(observation, Masked):
                return observation._replace(seen=change(observation.seen, key))
            return change(observation, key)

        keys, later = jax.random.split(key, 3), self.later
        if later is not None:
            each_step = jax.random.split(keys[2], later.valid.shape[1])
            seen = jax.vmap(changed, (1, 0), 1)(later.observation, each_step)
            later = later._replace(observation=seen)
        return self._replace(
            observation=changed(self.observation, keys[0]),
            next_observation=changed(self.next_observation, keys[1]),
            later=later,
        )


def transitions_at(
    ring: Ring,
    time: Array,
    env: Array,
    n_step: int,
    gamma: ArrayLike,
    weight: ArrayLike = 1.0,
    cut_after: ArrayLike | None = None,
) -> Transition:
    """The transitions from the rows at `time` and `env`, each cut at the end of its episode.

    No step was taken from an episode's final row, so another of the batch stands in for it.
    Whatever a loss computes from the batch is then computed from real experience.

    Args:
        ring: The stored steps.
        time: The time of each transition's first row, `[batch]`.
        env: Each transition's env, `[batch]`.
        n_step: The most steps in a transition.
        gamma: The discount, a scalar.
        weight: Each transition's weight, `[batch]` or a scalar. A stand-in gets 0.
        cut_after: Cut them after this many steps. Unlike `n_step`, it may be traced.
    """
    time, env, valid = with_stand_ins(ring, time, env, n_step)
    steps, row = steps_taken(ring, time, env, n_step, cut_after), ring.at(time, env)
    rewards = ring.at(time[None] + 1 + jnp.arange(n_step)[:, None], env[None]).reward
    return Transition(
        observation=ring.observation(time, env),
        action=row.action,
        reward=discounted_sum(rewards, steps, gamma),
        terminated=ring.at(time + steps, env).terminated,
        gamma=jnp.asarray(gamma**steps, jnp.float32),
        next_observation=ring.observation(time + steps, env),
        weight=jnp.where(valid, weight, 0).astype(jnp.float32),
        index=jnp.stack([time, env], -1),
        first=row.first,
        extras=row.extras,
    )


def with_stand_ins(ring: Ring, time: Array, env: Array, n_step: int) -> tuple[Array, Array, Array]:
    """Times and envs at which a transition starts, and which of them were asked for."""
    valid = (time + n_step < ring.count) & ~ring.at(time + 1, env).first
    time, env = (jnp.where(valid, x, x[valid.argmax()]) for x in (time, env))
    return time, env, valid


def steps_taken(
    ring: Ring, time: Array, env: Array, n_step: int, cut_after: ArrayLike | None
) -> Array:
    """The number of steps in each transition."""
    ahead = jnp.arange(n_step)[:, None]
    ends = ring.at(time[None] + 1 + ahead, env[None]).first
    return jnp.where(ends, ahead, n_step).min(0).clip(max=cut_after)


def discounted_sum(rewards: Array, steps: Array, gamma: ArrayLike) -> Array:
    """Of the first `steps` of `rewards`, which are `[step, batch]`."""
    ahead = jnp.arange(len(rewards))[:, None]
    return jnp.where(ahead < steps[None], gamma**ahead * rewards, 0).sum(0)


def later_steps(ring: Ring, index: Array, count: int) -> Later:
    """The `count` steps from each transition's `index` on."""
    time, env = index[:, :1], index[:, 1:]
    ahead = jnp.arange(count)[None]
    ends = ring.at(time + 1 + ahead, env).first | (time + 1 + ahead >= ring.count)
    length = jnp.where(ends, ahead, count).min(1, keepdims=True)
    time, env = jnp.broadcast_arrays(time + jnp.minimum(ahead, jnp.maximum(length, 1) - 1), env)
    stacks = ring.observation(time.ravel() + 1, env.ravel())
    return Later(
        action=ring.at(time, env).action,
        reward=ring.at(time + 1, env).reward,
        observation=jax.tree.map(lambda x: x.reshape(*time.shape, *x.shape[1:]), stacks),
        valid=ahead < length,
    )


def sample_uniform(
    ring: Ring, key: PRNGKey, size: int, n_step: int, gamma: ArrayLike
) -> Transition:
    """`size` transitions, with replacement. Until one is complete, every weight is 0.

    Args:
        ring: The stored steps.
        key: A random key.
        size: The number of transitions.
        n_step: The most steps in a transition.
        gamma: The discount, a scalar.
    """
    return transitions_at(ring, *draw_uniform(ring, key, size, n_step), n_step, gamma)


def draw_uniform(ring: Ring, key: PRNGKey, size: int, n_step: int) -> tuple[Array, Array]:
    """The times and envs of `size` rows that have `n_step` more after them."""
    starts = jnp.maximum(ring.count - n_step - ring.oldest, 1)
    # The bias of the modulo is under one part in a thousand up to four million rows per env.
    time_bits, env_bits = jax.random.bits(key, (2, size), jnp.uint32)
    time = ring.oldest + (time_bits % starts.astype(jnp.uint32)).astype(jnp.int32)
    return time, (env_bits % ring.num_envs).astype(jnp.int32)
