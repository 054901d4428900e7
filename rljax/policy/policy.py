"""A trained agent as a function from observations to actions."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from rljax.envs import ContinuousActions, EnvSpec, Field
from rljax.envs.spec import MASK_KEY, describe, pick
from rljax.errors import UsageError
from rljax.files import user_path
from rljax.loop import Actor
from rljax.policy.policy_file import PolicyFile, own_parts, rebuilt
from rljax.shapes import check_shapes
from rljax.storage.folder import RunFolder
from rljax.trees import named


class PolicyState(NamedTuple):
    """What a policy carries from one step to the next."""

    frames: Any  # [batch, stack, *frame], as the env gave them
    memory: np.ndarray  # [batch, size], of a recurrent core


class Policy:
    """Takes a batch of observations as the env gives them, and shapes them as training did.

    Its actions are greedy, unless it comes from `sampling`.
    Where the env lists its legal actions in `info`, each method needs that `action_mask`.

    Get one from `Run.policy` or `load_policy`.

    Args:
        spec: The env's frames and actions.
        weights: One seed's weights.
        perceive: The function from stacks of the env's frames, and a mask, to what the agent sees.
        actor: What chooses actions from that.
    """

    def __init__(
        self, spec: EnvSpec, weights: Any, perceive: Callable[[Any, Any], Any], actor: Actor
    ) -> None:
        self.spec, self.weights = spec, jax.device_put(weights)
        self._actor = actor
        self._random: np.random.Generator | None = None

        def run(weights: Any, state: Any, mask: Any, first: Any, seed: Any) -> tuple:
            key = None if seed is None else jax.random.key(seed)
            seen = perceive(state.frames, mask)
            action, *rest = actor.act(weights, state.memory, seen, first, key)
            return spec.actions.to_env(action), *rest

        self._run = jax.jit(run)

    def sampling(self, seed: int = 0) -> Policy:
        """A stochastic policy that draws its actions, as it does in training and evaluation.

        Args:
            seed: The same one draws the same actions.
        """
        self._actor.check_samples()
        other = copy(self)
        other._random = np.random.default_rng(seed)
        return other

    def __call__(self, observations: Any, action_mask: ArrayLike | None = None) -> np.ndarray:
        """Actions, in the env's own units.

        Args:
            observations: A batch, as the env gives them. With a frame stack, pass whole stacks.
            action_mask: The legal actions from `info`, `[batch, actions]`, or True to allow all.
        """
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
        """Actions, and the state to pass next time, which stacks frames and remembers.

        Args:
            observations: A batch of single frames or of whole stacks, as the env gives them.
            state: What the last `step` returned. Without it every episode starts afresh.
            first: Which observations begin an episode, `[batch]`. None is none of them.
            action_mask: The legal actions from `info`, `[batch, actions]`, or True to allow all.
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
        """The state values that the agent has learned, `[batch]`.

        Args:
            observations: A batch of single frames or of whole stacks, as the env gives them.
            state: What the last `step` returned. Without it every episode starts afresh.
            first: Which observations begin an episode, `[batch]`. None is none of them.
            action_mask: The legal actions from `info`, `[batch, actions]`, or True to allow all.
        """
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
        seed = self._random.integers(2**32, dtype=np.uint32) if self._random else None
        results = self._run(self.weights, state, self._mask(mask, batch), first, seed)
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
        except LookupError, TypeError:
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
                f"{self.spec.name} lists its legal actions in {self.spec.mask_place}, so pass "
                f"{MASK_KEY}= with those of the batch, or True to allow all."
            )
        mask = np.asarray(mask, bool)
        mask = mask.reshape(len(mask), -1) if mask.ndim else np.full((batch, actions.total), mask)
        check_shapes((batch, actions.total), action_mask=mask)
        return mask


def load_policy(
    path: str | PathLike[str],
    *,
    agent: Any = None,
    network: Any = None,
    critic_network: Any = None,
    observation_function: Any = None,
) -> Policy:
    """Read a policy file. It needs no training script, and runs on any kind of device.

    A part of your own is stored as a program, which not every release of jax can read. Then pass
    the part here, or its `module:name`.

    Args:
        path: The policy file, from a run's folder or from `Run.export`.
        agent: The options of your own agent.
        network: The network that the run was given.
        critic_network: The critics' network that it was given.
        observation_function: The observation function that it was given.
    """
    path = user_path(path)
    file = PolicyFile.read(path)
    given = {
        "agent": agent,
        "network": network,
        "critic_network": critic_network,
        "observation_function": observation_function,
    }
    parts = {role: part for role, part in given.items() if part is not None}
    if file.programs and not parts:
        return Policy(file.spec, file.weights, file.programs.perceive, file.programs.actor)
    config = file.config or _config_beside(path, file)
    if lacking := [role for role in own_parts(config) if role not in parts]:
        raise UsageError(
            f"{path}, made on {file.made}, has no program that jax {jax.__version__} can read for "
            f"its {lacking[0]}, {config[lacking[0]]}. Pass that to load_policy as {lacking[0]}=."
        )
    return Policy(file.spec, file.weights, *rebuilt(config | parts, file.spec, file.weights, 0))


def _config_beside(path: Path, file: PolicyFile) -> dict[str, Any]:
    """A file of format 1 has none of its own, but its run's fits if the weights are that run's."""
    with suppress(UsageError):
        if checkpoint := RunFolder(path.parent).checkpoints.newest("weights/"):
            for stored in map(named, checkpoint.read("weights").values()):
                if stored.keys() == file.weights.keys() and all(
                    any(np.array_equal(x, file.weights[name]) for x in seeds)
                    for name, seeds in stored.items()
                ):
                    return checkpoint.record["config"]
    raise UsageError(
        f"jax {jax.__version__} cannot read {path}, made on {file.made}. "
        "Put it in its run's folder, or make it again with `rljax export`."
    )
