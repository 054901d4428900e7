"""Random shifts (Kostrikov et al., 2021): each picture is moved a little before it is learned from.

rljax train dqn --env Pong-v5 --transforms 'experiments.random_shifts:shifted(pad=4)'
"""

import jax
import jax.numpy as jnp

import rljax


def shifted(batch, key, pad=4):
    """For stacks that are `[batch, stack, height, width, ...]`. Their edges repeat."""

    def shift_one(stack, offsets):
        for axis, offset in zip((1, 2), offsets, strict=True):
            stack = jnp.take(stack, jnp.arange(stack.shape[axis]) + offset, axis, mode="clip")
        return stack

    def shift_all(stacks, key):
        return jax.vmap(shift_one)(stacks, jax.random.randint(key, (len(stacks), 2), -pad, pad + 1))

    return batch.map_observations(shift_all, key)


agent = rljax.DQN(transforms=[shifted])

if __name__ == "__main__":
    run = rljax.train(agent, "Pong-v5")
