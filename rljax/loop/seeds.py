"""One batch of envs serves all seeds: seed after seed, each with its own envs."""

from typing import Any

import jax
from jax import Array

from rljax.envs import Envs, Handle, Score, TimeStep
from rljax.replay import FrameStack


def empty_stacks(envs: Envs, seeds: int) -> FrameStack:
    return by_seed(FrameStack.empty(envs.spec.frames(envs.size), envs.spec.stack), seeds)


def observe(
    envs: Envs, handle: Handle, stacks: FrameStack
) -> tuple[Handle, FrameStack, TimeStep, Score]:
    """Receive a step and push its frames. All but the handle is `[seed, env, ...]`."""
    handle, *step = envs.recv(handle)
    timestep, score = by_seed(step, len(stacks.age))
    stacks = jax.vmap(FrameStack.push)(stacks, timestep.observation, timestep.first)
    return handle, stacks, timestep, score


def send(envs: Envs, handle: Handle, action: Array) -> Handle:
    """Send `[seed, env, ...]` actions."""
    return envs.send(handle, action.reshape(envs.size, *action.shape[2:]))


def by_seed(tree: Any, seeds: int) -> Any:
    return jax.tree.map(lambda x: x.reshape(seeds, len(x) // seeds, *x.shape[1:]), tree)
