"""Gymnasium envs, stepped one after another in this process."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import jax
import numpy as np

from rljax.envs.gymnasium import replies
from rljax.envs.gymnasium.global_random import GlobalRandom, seeded
from rljax.envs.gymnasium.replies import Rules
from rljax.envs.gymnasium.wrappers import is_gymnasiums_own
from rljax.envs.hosted import Host, blank
from rljax.envs.infos import Infos, selected
from rljax.envs.interface import Outcome
from rljax.envs.spec import fields
from rljax.envs.success import success_in
from rljax.errors import UsageError


class Group(Host):
    """Unlike Gymnasium's `SyncVectorEnv`, it checks each reply, and can repeat actions."""

    def __init__(
        self, make: Callable[[], gymnasium.Env], seeds: Sequence[int], rules: Rules
    ) -> None:
        self.random, envs = GlobalRandom(seeds, rules.draws), []
        for seed in seeds:
            with seeded(seed + 1):
                envs.append(make())
            envs[-1].action_space.seed(seed + 1)  # from which an env may draw an opponent's move
        if len({id(env.unwrapped) for env in envs}) < len(envs):
            name = rules.spec.name
            raise UsageError(f"{name} returns the same env each time. It must make a new one.")
        self._envs, self._rules, self._name = envs, rules, rules.spec.name
        # Swapping streams adds a fifteenth to a step of CartPole, which needs none.
        self._may_draw = not is_gymnasiums_own(envs[0])
        self._seeds: list[int | None] = list(seeds)
        self._dtype = envs[0].action_space.dtype
        self._outcome = blank(rules.spec, len(envs))
        self._outcome.idle[:] = False
        buffers = jax.tree.leaves(self._outcome.observation)
        self._parts = list(zip(fields(rules.spec.raw), buffers, strict=True))

    def start(self, action: np.ndarray | None) -> None:
        if action is None:
            self._times: list[int | None] = [None] * len(self._envs)  # None after an episode
        else:
            self._action = action.astype(self._dtype)

    def wait(self) -> tuple[Outcome, Infos]:
        if not self._may_draw:
            return self._advance()
        with self.random:
            return self._advance()

    def _advance(self) -> tuple[Outcome, Infos]:
        outcome, rules = self._outcome, self._rules
        infos: Infos = []
        for index, time in enumerate(self._times):
            logged: dict[str, Any] = {}
            if self._may_draw:
                self.random.use(index)
            move = self._reset if time is None else self._step
            observation, reward, terminated, truncated, info = move(index, logged)
            for (path, field), buffer in self._parts:
                buffer[index] = replies.checked_part(self._name, observation, path, field)
            outcome.reward[index], outcome.over[index] = reward, terminated or truncated
            outcome.terminated[index], outcome.truncated[index] = terminated, truncated
            if terminated or truncated:
                outcome.success[index] = success_in(info)
            if outcome.mask is not None or info:
                replies.put_mask(rules, outcome, index, info)
            if rules.logged:
                infos.append((index, logged))
        return outcome, infos

    def render(self) -> np.ndarray | None:
        try:
            return self._envs[0].render() if self._envs[0].render_mode == "rgb_array" else None
        except gymnasium.error.DependencyNotInstalled as error:
            raise UsageError(f"{self._name} cannot draw itself: {error}") from None

    def close(self) -> None:
        self.random.close()
        for env in self._envs if self._rules.owned else ():
            env.close()

    def _reset(self, index: int, logged: dict[str, Any]) -> tuple:
        # After the first reset, each env goes on with its own random stream.
        seed, self._seeds[index], self._times[index] = self._seeds[index], None, 0
        observation, info = replies.reset(self._name, self._envs[index], seed)
        logged |= selected(info, self._rules.logged)
        return observation, 0.0, False, False, info

    def _step(self, index: int, logged: dict[str, Any]) -> tuple:
        name, rules, total, time = self._name, self._rules, 0.0, self._times[index] or 0
        for _ in range(rules.repeat):
            reply = replies.step(name, self._envs[index], self._action[index])
            observation, reward, terminated, truncated, info = reply
            total, time = total + replies.checked_number(name, "its reward", reward), time + 1
            terminated = replies.checked_number(name, "terminated", terminated)
            truncated = replies.checked_number(name, "truncated", truncated) or time >= rules.limit
            if rules.logged:
                logged |= selected(info, rules.logged)
            if terminated or truncated:
                break
        self._times[index] = None if terminated or truncated else time
        return observation, total, terminated, truncated, info
