"""Prioritised sampling from a ring (Schaul et al., 2016)."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from jax.typing import ArrayLike

from rljax.replay.ring import Ring
from rljax.replay.sum_tree import SumTree
from rljax.replay.transitions import Transition, transitions_at
from rljax.shapes import check_shapes


class Priorities(NamedTuple):
    """Each row's share of the samples, which is zero unless a whole transition starts there.

    Attributes:
        tree: The shares, with a leaf for each row of each env.
        highest: The largest share so far, which new transitions get.
    """

    tree: SumTree
    highest: Array

    @classmethod
    def empty(cls, capacity: int, num_envs: int) -> Self:
        """Priorities for an empty ring.

        Args:
            capacity: The ring's rows for each env.
            num_envs: The number of its envs.
        """
        return cls(SumTree.zeros(capacity * num_envs), jnp.ones((), jnp.float32))

    def admit(self, ring: Ring, n_step: int) -> Priorities:
        """Call after each `ring.add`: it completes one row's transitions and ruins another's.

        Args:
            ring: The ring that `add` returned.
            n_step: The most steps in a transition.
        """
        env, completed = jnp.arange(ring.num_envs), ring.count - 1 - n_step
        time = jnp.stack([ring.oldest - 1, completed])[:, None]
        share = jnp.where(ring.at(completed + 1, env).first, 0, self.highest)
        tree = self.tree.set(
            _leaf(ring, time, env[None]).ravel(),
            jnp.concatenate([jnp.zeros_like(share), share]),
            where=jnp.repeat(time >= 0, ring.num_envs),
        )
        return self._replace(tree=tree)

    def sample(
        self, ring: Ring, key: PRNGKey, size: int, n_step: int, gamma: ArrayLike, beta: ArrayLike
    ) -> Transition:
        """`size` transitions, weighted by `probability ** -beta` over the batch's largest.

        Args:
            ring: The ring whose rows these priorities are of.
            key: A random key.
            size: The number of transitions.
            n_step: The most steps in a transition.
            gamma: The discount, a scalar.
            beta: The exponent of the importance weights, a scalar.
        """
        time, env, weight = self.draw(ring, key, size, beta)
        return transitions_at(ring, time, env, n_step, gamma, weight)

    def draw(
        self, ring: Ring, key: PRNGKey, size: int, beta: ArrayLike
    ) -> tuple[Array, Array, Array]:
        """What `sample` reads, given `ring`, `key`, `size` and `beta`: times, envs and weights."""
        leaf = self.tree.sample(key, size)
        slot, env = jnp.divmod(leaf, ring.num_envs)
        time, share = ring.oldest + (slot - ring.oldest) % ring.capacity, self.tree.get(leaf)
        return time, env, jnp.where(share > 0, (share.min() / share) ** beta, 0)

    def update(
        self, ring: Ring, index: Array, priority: Array, n_step: int, alpha: ArrayLike
    ) -> Priorities:
        """Give sampled transitions the share `|priority| ** alpha`, and none for a priority of 0.

        Those overwritten since are left alone, as are those whose priority is not finite.

        Args:
            ring: The ring whose rows these priorities are of.
            index: A sampled batch's `index`, `[batch, 2]`.
            priority: Each transition's new priority, such as its TD error, `[batch]`.
            n_step: The most steps in a transition.
            alpha: The exponent of the priorities, a scalar.
        """
        check_shapes(index.shape[:-1], priority=priority)
        (time, env), priority = index.reshape(-1, 2).T, priority.ravel().astype(jnp.float32)
        share = jnp.where(priority == 0, 0, jnp.abs(priority) ** alpha)
        leaf = _leaf(ring, time, env)
        # A batch from a replay without transitions names rows that must never be drawn.
        stored = (time >= ring.oldest) & (time + n_step < ring.count)
        wanted = stored & ~ring.at(time + 1, env).first & jnp.isfinite(priority)
        highest = jnp.maximum(self.highest, jnp.where(wanted, share, 0).max())
        return Priorities(self.tree.set(leaf, share, wanted), highest)


def _leaf(ring: Ring, time: Array, env: Array) -> Array:
    return time % ring.capacity * ring.num_envs + env
