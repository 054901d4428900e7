"""A user's own Gymnasium vector env, in any auto-reset mode.

The loop wants an episode's final observation, then a step that only shows the next one's first. A
vector env that resets sooner cannot wait that step while its other envs go on. So each of its envs
gets two rows of the batch, its slots, and a new episode begins in one as the old ends in the other.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv

from rljax.envs.gymnasium import replies
from rljax.envs.gymnasium.global_random import GlobalRandom, SeedsItsReceiver
from rljax.envs.gymnasium.replies import Rules
from rljax.envs.gymnasium.wrappers import layers
from rljax.envs.hosted import Host, blank
from rljax.envs.infos import Infos, selected
from rljax.envs.interface import Outcome
from rljax.envs.spec import fields
from rljax.envs.success import success_in
from rljax.errors import EnvError, UsageError


def autoreset_mode(name: str, envs: VectorEnv) -> AutoresetMode:
    mode = getattr(envs.unwrapped, "autoreset_mode", None) or envs.metadata.get("autoreset_mode")
    if mode is None:
        raise UsageError(
            f"{name} does not say when it resets. Set its metadata['autoreset_mode'] "
            "to a gymnasium.vector.AutoresetMode."
        )
    return AutoresetMode(mode)


def slots_per_env(mode: AutoresetMode) -> int:
    return 1 if mode is AutoresetMode.NEXT_STEP else 2


def info_of(info: Mapping[str, Any], env: int) -> dict[str, Any]:
    """One env's part of a vector env's info, where `_key` says which envs have `key`."""
    own: dict[str, Any] = {}
    for key, values in info.items():
        if not key.startswith("_") and (f"_{key}" not in info or info[f"_{key}"][env]):
            if isinstance(values, Mapping):
                own[key] = info_of(values, env)
            else:
                own[key] = values if np.isscalar(values) else values[env]
    return own


def masks_from(envs: VectorEnv, method: str) -> Sequence[Any]:
    """Each env's, from a method of the vector env, or else of the envs within it."""
    for layer in layers(envs):
        if hasattr(layer, method):
            return getattr(layer, method)()
    return envs.unwrapped.call(method)


class VectorHost(Host):
    """Only the whole vector env can be reset at will. So an env that reaches our time limit idles,
    as do those that end after it, until all have.
    """

    def __init__(self, envs: VectorEnv, seeds: Sequence[int], rules: Rules) -> None:
        self._envs, self._rules, self._name = envs, rules, rules.spec.name
        self._seed: int | None = seeds[0]  # all that every vector env takes
        self._mode, self._size = autoreset_mode(self._name, envs), envs.num_envs
        self._lanes = slots_per_env(self._mode)
        # While a thread waits for its workers, the device learns.
        self.overlaps = isinstance(envs.unwrapped, AsyncVectorEnv)
        self._thread, self.random = ThreadPoolExecutor(1), GlobalRandom(seeds[:1], apart=False)
        if self.overlaps:
            envs.unwrapped.set_attr("_rljax_seeded", list(map(SeedsItsReceiver, seeds)))
        self._outcome = blank(rules.spec, self._lanes * self._size)
        buffers = jax.tree.leaves(self._outcome.observation)
        self._parts = list(zip(fields(rules.spec.raw), buffers, strict=True))
        self._rows = self._lanes * np.arange(self._size)  # where each env's episode is

    def start(self, action: np.ndarray | None) -> None:
        if self.overlaps:
            self._result = self._thread.submit(self._advance, action).result
        else:
            self._result = partial(self._advance_here, action)

    def wait(self) -> tuple[Outcome, Infos]:
        return self._result()

    def render(self) -> np.ndarray | None:
        return self._envs.render()[0] if self._envs.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._thread.shutdown()
        self.random.close()
        if self._rules.owned:
            self._envs.close()

    def _advance_here(self, action: np.ndarray | None) -> tuple[Outcome, Infos]:
        with self.random:
            self.random.use(0)
            return self._advance(action)

    def _advance(self, action: np.ndarray | None) -> tuple[Outcome, Infos]:
        outcome = self._outcome
        self._infos: Infos = []
        for array in outcome.reward, outcome.terminated, outcome.truncated:
            array[:] = 0
        outcome.idle[:] = True
        if action is None or self._waiting.all():
            self._restart()
        else:
            self._step(action[self._rows].astype(self._envs.single_action_space.dtype))
        outcome.over[:] = outcome.terminated | outcome.truncated
        return outcome, self._infos

    def _restart(self) -> None:
        seed, self._seed = self._seed, None
        self._time = np.zeros(self._size, int)
        self._waiting: np.ndarray = np.zeros(self._size, bool)
        self._show(~self._waiting, *replies.reset(self._name, self._envs, seed))

    def _step(self, action: np.ndarray) -> None:
        observation, *numbers, info = replies.step(self._name, self._envs, action)
        reward, terminated, truncated = (
            replies.checked_batch(self._name, self._size, *pair)
            for pair in zip(("rewards", "terminations", "truncations"), numbers, strict=True)
        )
        ended = np.logical_or(terminated, truncated)
        self._time += 1
        cut = (self._time >= self._rules.limit) & ~ended
        outcome, rows = self._outcome, self._rows
        outcome.reward[rows], outcome.terminated[rows] = reward, terminated
        outcome.truncated[rows] = np.logical_or(truncated, cut)
        if self._mode is AutoresetMode.SAME_STEP:
            self._show(~ended, observation, info)
            self._show_final(ended, info)
        else:
            self._show(np.ones_like(ended), observation, info)
        for env in np.flatnonzero(ended | cut).tolist():
            own = info_of(info, env)
            outcome.success[rows[env]] = success_in(own.get("final_info", own))
        if cut.any() or self._waiting.any():
            self._waiting = self._waiting | cut | ended
        self._time[ended] = -1 if self._lanes == 1 else 0
        if self._lanes == 2 and ended.any():
            if self._mode is AutoresetMode.DISABLED:
                options = {"reset_mask": ended.copy()}
                observation, info = replies.reset(self._name, self._envs, None, options=options)
            self._rows = rows ^ ended
            self._show(ended, observation, info)

    def _show(self, which: np.ndarray, observation: Any, info: Mapping[str, Any]) -> None:
        """Put those envs' part of a batch in their rows."""
        rows, rules = self._rows[which], self._rules
        for (path, field), buffer in self._parts:
            batch = replies.checked_part(self._name, observation, path, field, (self._size,))
            buffer[rows] = batch[which]
        self._outcome.idle[rows] = self._waiting[which]
        if (key := rules.spec.mask_key).endswith("()"):
            info = {**info, key: masks_from(self._envs, key.removesuffix("()"))}
        if rules.logged or info.keys() & rules.mask_keys or self._outcome.mask is not None:
            for env in np.flatnonzero(which).tolist():
                self._note(env, info_of(info, env))

    def _show_final(self, which: np.ndarray, info: Mapping[str, Any]) -> None:
        for env in np.flatnonzero(which).tolist():
            row, own = self._rows[env], info_of(info, env)
            if "final_obs" not in own:
                raise EnvError(f"{self._name} ended an episode without info['final_obs'].")
            for (path, field), buffer in self._parts:
                buffer[row] = replies.checked_part(self._name, own["final_obs"], path, field)
            self._outcome.idle[row] = self._waiting[env]
            self._note(env, own.get("final_info", {}))

    def _note(self, env: int, info: Mapping[str, Any]) -> None:
        row = int(self._rows[env])
        replies.put_mask(self._rules, self._outcome, row, info)
        if self._rules.logged and not self._waiting[env]:
            self._infos.append((row, selected(info, self._rules.logged)))
