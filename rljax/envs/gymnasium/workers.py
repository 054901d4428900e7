"""Groups of Gymnasium envs in worker processes, which step while the device learns."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium
import jax
import numpy as np
from gymnasium.vector import AsyncVectorEnv

from rljax.envs.gymnasium import replies
from rljax.envs.gymnasium.group import Group
from rljax.envs.gymnasium.registry import add_specs, users_specs
from rljax.envs.gymnasium.replies import Rules
from rljax.envs.hosted import Host
from rljax.envs.infos import Infos
from rljax.envs.interface import Outcome
from rljax.errors import EnvError, UsageError

_GRACE_SECONDS = 5  # for a step that is under way when the run ends


class Workers(Host):
    """An `AsyncVectorEnv` runs the processes. Each holds many envs, so a few serve any number."""

    overlaps = True

    def __init__(
        self, make: Callable[[], gymnasium.Env], seeds: Sequence[int], rules: Rules, count: int
    ) -> None:
        self._name, self._pending, self._died = rules.spec.name, False, False
        shares = np.array_split(np.arange(len(seeds)), min(count, len(seeds)))
        pickled = cloudpickle.dumps((make, users_specs()))
        workers = [partial(_Worker, pickled, seeds, share, rules) for share in shares]
        # A fork would copy JAX's locks. A spawn runs the user's script again unless it is hidden,
        # and has no need to: cloudpickle sends what the script defines.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            self._pool = AsyncVectorEnv(workers, shared_memory=False, context="spawn")
        finally:
            sys.modules["__main__"] = script

    def start(self, action: np.ndarray | None) -> None:
        self._through(self._pool.call_async, "advance", action)
        self._pending = True

    def wait(self) -> tuple[Outcome, Infos]:
        self._pending = False
        steps = self._through(self._pool.call_wait)
        for step in steps:
            if isinstance(step, Exception):
                raise step
        outcome = jax.tree.map(lambda *parts: np.concatenate(parts), *(x for x, _ in steps))
        return outcome, [info for _, infos in steps for info in infos]

    def render(self) -> None:
        return None

    def close(self) -> None:
        with suppress(EOFError, ConnectionError, multiprocessing.TimeoutError):
            if self._pending and not self._died:
                self._pending = False
                self._pool.call_wait(_GRACE_SECONDS)
            if not self._died:
                self._pool.close()
        self._pool.closed = True
        for worker in self._pool.processes:
            worker.kill()
            worker.join()

    def _through(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except KeyboardInterrupt:  # a second one, so a worker may be stuck
            self._died = True
            raise
        except EOFError, ConnectionError:
            self._died = True
            for worker in self._pool.processes:
                worker.join(0.1)
            codes = [worker.exitcode for worker in self._pool.processes if worker.exitcode]
            raise EnvError(
                f"A worker process of {self._name} died with exit code {codes[0] if codes else 0}."
            ) from None


class _Worker(gymnasium.Env):
    """Its envs are made at the first call, so that a failure comes back like any other."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, make: bytes, seeds: Sequence[int], share: np.ndarray, rules: Rules) -> None:
        self._make, self._share, self._rules = make, share, rules
        self._seeds = [seeds[index] for index in share]
        self._group: Group | None = None

    def advance(self, action: np.ndarray | None) -> tuple[Outcome, Infos] | Exception:
        try:
            group = self._group or self._open()
            group.start(None if action is None else action[self._share])
            outcome, infos = group.wait()
        except (EnvError, UsageError) as error:
            if cause := error.__cause__:  # which pickling would drop
                error.add_note("".join(traceback.format_exception(cause)))
            return error
        return outcome, [(int(self._share[index]), info) for index, info in infos]

    def close(self) -> None:
        if self._group:
            self._group.close()
        if (parent := multiprocessing.parent_process()) and not parent.is_alive():
            os._exit(1)  # it was killed, and there is no one to read a traceback

    def _open(self) -> Group:
        # Ctrl-C reaches the whole process group, but it is the parent that saves and stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            make, specs = cloudpickle.loads(self._make)
            add_specs(specs)
            self._group = Group(make, self._seeds, self._rules)
        except UsageError:
            raise
        except Exception as error:
            where = "a worker process, which backend gymnasium does without"
            raise replies.raised(self._rules.spec.name, where, error) from error
        return self._group
