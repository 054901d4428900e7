"""A batch of envs as the loop sees it: shaped, checked, and the same on every back end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree, Numeric
from jax import Array

from rljax.envs.env_options import EnvOptions
from rljax.envs.interface import Simulators
from rljax.envs.keys import advance_key, first_keys
from rljax.envs.preprocessing import Preprocessing
from rljax.envs.spec import Field
from rljax.envs.success import UNTOLD
from rljax.errors import EnvError
from rljax.replay import unmasked

_FAULTS = (
    "",
    "a reward that is NaN or infinite",
    "an observation that is NaN or infinite",
    "an observation outside its Discrete or MultiDiscrete space",
)


class TimeStep(NamedTuple):
    """What each env shows after a step.

    The step that ends an episode shows its final observation. The next one ignores its action and
    shows a new episode's `first` observation, with no reward.

    Attributes:
        observation: What an agent sees, `[env, *frame]`. It is `Masked` if there is a mask.
        reward: The reward, after `reward_scale` and `reward_clip`, `[env]`.
        terminated: Whether the step terminated the episode, `[env]`.
        truncated: Whether the step truncated it, `[env]`.
        first: Whether the observation begins an episode, or the env is idle, `[env]`.
    """

    observation: ArrayTree
    reward: Array
    terminated: Array
    truncated: Array
    first: Array


class Score(NamedTuple):
    """The env's own account of a step, for reports: unshaped, and over all of a game's lives.

    Attributes:
        observation: The observation before preprocessing, `[env, ...]`.
        reward: The reward, neither scaled nor clipped, `[env]`.
        over: Whether the env's own episode ended, which a lost life alone does not do, `[env]`.
        success: Where it did, what its info said, `[env]`: 1 for success, -1 for failure, or 0.
    """

    observation: ArrayTree
    reward: Array
    over: Array
    success: Array


class Handle(NamedTuple):
    """What a program threads through its env calls, which keeps them in order.

    Attributes:
        token: The back end's own state.
        done: Whether each env will ignore its next action, `[env]`.
        fault: The code of each env's first fault, or 0, `[env]`. `Envs.raise_error` explains it.
        noise: The data of each env's key, `[env, 2]`, if observations are noisy, and else None.
    """

    token: ArrayTree
    done: Array | np.ndarray
    fault: Array | np.ndarray
    noise: Any


class Envs:
    """A batch of envs. `recv` and `send` are traceable, and alternate after a `reset`.

    Keep this object alive for as long as a program that calls it is running.

    Args:
        simulators: The back end's batch, which gives unshaped steps.
        options: The options that shape the rewards.
        preprocessing: What turns each observation into a frame.
        seeds: Each env's seed, from which its observation noise is drawn.
    """

    def __init__(
        self,
        simulators: Simulators,
        options: EnvOptions,
        preprocessing: Preprocessing,
        seeds: Sequence[int],
    ) -> None:
        self.simulators, self.spec, self.size = simulators, preprocessing.spec, simulators.size
        self._options, self._perception, self._closed = options, preprocessing, False
        self._seeds = np.repeat(np.array(seeds, np.uint32), self.size // len(seeds))

    def reset(self, nonce: int = 0) -> Handle:
        """Begin new episodes, from the host. The next `recv` shows their first observations.

        Args:
            nonce: A number that varies the observation noise, and the episodes of a JAX env.
        """
        self.simulators.infos.clear()
        noise = None
        if self._perception.noisy:  # the set bit keeps it apart from the env's own stream
            noise = first_keys(self._seeds | 2**31, nonce)
        done, fault = np.ones(self.size, bool), np.zeros(self.size, np.int32)
        return Handle(self.simulators.reset(nonce), done, fault, noise)

    def recv(self, handle: Handle) -> tuple[Handle, TimeStep, Score]:
        """Wait for the envs to finish their step. One that has had a fault stays idle.

        Args:
            handle: The handle from `reset` or `send`.
        """
        token, outcome = self.simulators.recv(handle.token)
        noise, keys = (
            jax.vmap(advance_key)(handle.noise) if self._perception.noisy else (None, None)
        )
        frame = jax.vmap(self._perception)(outcome.observation, outcome.mask, keys)
        fault = jnp.where(handle.fault > 0, handle.fault, self._fault(frame, outcome.reward))
        idle = outcome.idle | (fault > 0)
        frame = jax.tree.map(lambda x: jnp.nan_to_num(x, posinf=0, neginf=0), frame)
        raw = jnp.where(idle, 0, outcome.reward)
        # An Atari game goes on between two lives, and what it pays there is in the score alone.
        reward = shaped(jnp.where(handle.done, 0, raw), self._options)
        terminated, truncated, over = (
            flag & ~idle for flag in (outcome.terminated, outcome.truncated, outcome.over)
        )
        timestep = TimeStep(frame, reward, terminated, truncated, handle.done | idle)
        return (
            Handle(token, terminated | truncated | idle, fault, noise),
            timestep,
            Score(outcome.observation, raw, over, jnp.where(over, outcome.success, UNTOLD)),
        )

    def send(self, handle: Handle, action: Array) -> Handle:
        """Start a step with the agent's actions, and return without waiting for it.

        Args:
            handle: The handle from `recv`.
            action: An action for each env, `[env, ...]`, as agents choose them.
        """
        token = self.simulators.send(handle.token, self.spec.actions.to_env(action))
        return handle._replace(token=token)

    def raise_error(self, handle: Handle) -> None:
        """Raise for what went wrong in an env while a program ran, if anything.

        Args:
            handle: The handle that the program ended with.
        """
        self.simulators.callbacks.raise_error()
        if fault := int(np.asarray(handle.fault).max()):
            changed = fault == 2 and self._options.observation_function is not None
            culprit = f"{self.spec.name}{' or observation_function' * changed}"
            raise EnvError(f"{culprit} returned {_FAULTS[fault]}.")

    def close(self) -> None:
        """Free what the envs hold. A second call does nothing."""
        if not self._closed:
            self._closed = True
            self.simulators.close()

    def _fault(self, frame: ArrayTree, reward: Array) -> Array:
        def fault(field: Field, x: Array) -> Numeric:
            x = x.reshape(self.size, -1)
            if field.counts:
                index = x - np.array([field.starts], np.int32)
                return 3 * ((index < 0) | (index >= np.array([field.counts], np.int32))).any(1)
            return 2 * ~jnp.isfinite(x).all(1) if field.dtype == "float32" else 0

        found = jax.tree.map(fault, self.spec.frame, unmasked(frame))
        return jax.tree.reduce(jnp.maximum, found, (~jnp.isfinite(reward)).astype(jnp.int32))


def shaped(reward: Any, options: EnvOptions) -> Any:
    """An env's rewards as an agent learns from them."""
    reward, limit = options.reward_scale * reward, options.reward_clip
    return reward if limit is None else reward.clip(-limit, limit)
