"""A trained agent as a function from observations to actions."""

from collections.abc import Callable
from os import PathLike
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from rljax.envs import ContinuousActions, EnvSpec, Field, Perception
from rljax.envs.spec import MASK_KEY, describe, pick
from rljax.errors import UsageError
from rljax.loop import Actor
from rljax.run.files import user_path
from rljax.run.policy_file import Programs
from rljax.shapes import check_shapes


class PolicyState(NamedTuple):
    """What a policy carries from one step to the next."""

    frames: Any  # [batch, stack, *frame], as the env gave them
    memory: np.ndarray  # [batch, size], of a recurrent core


def perceiver(perception: Perception) -> Callable[[Any, Any], Any]:
    """(stacks as the env gives them, mask from its info) -> the stacks that the agent sees."""
    return jax.vmap(jax.vmap(perception, (0, None)))


class Policy:
    """Takes a batch of observations as the env gives them, and shapes them as training did.

    Where the env lists its legal actions in `info`, each method needs that `action_mask`.
    """

    def __init__(
        self, spec: EnvSpec, weights: Any, perceive: Callable[[Any, Any], Any], actor: Actor
    ) -> None:
        self.spec, self.weights = spec, jax.device_put(weights)
        self._actor = actor

        def run(weights: Any, state: Any, mask: Any, first: Any) -> tuple:
            action, *rest = actor.act(weights, state.memory, perceive(state.frames, mask), first)
            return spec.actions.to_env(action), *rest

        self._run = jax.jit(run)

    def __call__(self, observations: Any, action_mask: ArrayLike | None = None) -> np.ndarray:
        """Greedy actions, in the env's own units. With a frame stack, pass whole stacks."""
        if self._actor.memory_size:
            raise UsageError(
                "A recurrent policy needs its state: "
                "actions, state = policy.step(observations, state)."
            )
        return self._apply(observations, None, None, action_mask, stacked=True)[0]

    def step(
        self,
        observations: Any,
        state: PolicyState | None = None,
        first: ArrayLike | None = None,
        action_mask: ArrayLike | None = None,
    ) -> tuple[np.ndarray, PolicyState]:
        """Greedy actions, and the state to pass next time, which stacks frames and remembers.

        Without `state` every episode starts afresh, and with it those that are `first`, `[batch]`.
        """
        actions, _, state = self._apply(observations, state, first, action_mask)
        return actions, state

    def value(
        self,
        observations: Any,
        state: PolicyState | None = None,
        first: ArrayLike | None = None,
        action_mask: ArrayLike | None = None,
    ) -> np.ndarray:
        """The state values that the agent has learned, `[batch]`."""
        return self._apply(observations, state, first, action_mask)[1]

    def _apply(
        self, observations: Any, state: Any, first: Any, mask: Any, stacked: bool = False
    ) -> tuple[np.ndarray, np.ndarray, PolicyState]:
        new = self._arrays(observations, stacked)
        batch, depth = len(jax.tree.leaves(new)[0]), self.spec.stack
        first = np.zeros(batch, bool) if first is None else np.asarray(first, bool)
        if state is None:
            first = np.ones(batch, bool)
            state = PolicyState(new, np.zeros((batch, self._actor.memory_size), np.float32))
        check_shapes((batch,), first=first)
        check_shapes((batch, self._actor.memory_size), state=state.memory)

        def push(older: np.ndarray, new: np.ndarray) -> np.ndarray:
            if new.shape[1] == depth:
                return new
            stack = np.repeat(new, depth, 1)
            if not first.all():
                stack[~first, :-1] = older[~first, 1:]
            return stack

        state = state._replace(frames=jax.tree.map(push, state.frames, new))
        results = self._run(self.weights, state, self._mask(mask, batch), first)
        actions, values, memory = map(np.array, results)
        return actions, values, state._replace(memory=memory)

    def _arrays(self, observations: Any, stacked: bool) -> Any:
        """`[batch, stack, *frame]`, or `[batch, 1, *frame]` if frames came singly."""
        spec = self.spec

        def array(field: Field, given: Any) -> np.ndarray:
            batch, whole = np.asarray(given), (spec.stack, *field.shape)
            expected = whole if stacked and spec.stack > 1 else field.shape
            if batch.ndim == 0 or batch.shape[1:] not in (expected, whole):
                shape = ", ".join(map(str, ("batch", *expected)))
                raise UsageError(f"Observations should have shape ({shape}), not {batch.shape}.")
            stored = batch.astype(field.dtype)
            if field.dtype != "float32" and batch.dtype != field.dtype and (stored != batch).any():
                raise UsageError(f"Observations should be {field.dtype}, as the env gives them.")
            return stored if batch.shape[1:] == whole else stored[:, None]

        try:
            parts = pick(spec.raw, observations)
        except (LookupError, TypeError):
            raise UsageError(
                f"Observations should be {describe(spec.raw)}, each part with a batch axis first."
            ) from None
        return jax.tree.map(array, spec.raw, parts)

    def _mask(self, mask: Any, batch: int) -> np.ndarray | None:
        actions = self.spec.actions
        if self.spec.mask != "info" or isinstance(actions, ContinuousActions):
            if mask is not None:
                raise UsageError(f"This policy takes no {MASK_KEY} apart from its observations.")
            return None
        if mask is None:
            raise UsageError(
                f"{self.spec.name} lists its legal actions in its info, so pass "
                f"{MASK_KEY}=info['{MASK_KEY}'] for the batch, or True to allow all."
            )
        mask = np.asarray(mask, bool)
        mask = mask.reshape(len(mask), -1) if mask.ndim else np.full((batch, actions.total), mask)
        check_shapes((batch, actions.total), action_mask=mask)
        return mask


def load_policy(path: str | PathLike[str]) -> Policy:
    """Read a policy file. It needs no training script, and runs on any kind of device."""
    programs, weights = Programs.read(user_path(path))
    return Policy(programs.spec, weights, programs.perceive, programs.actor)
