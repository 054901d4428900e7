"""Seeded streams for envs that draw from the global generators, `np.random` and `random`."""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


class _PythonStream:
    """A state of `random`. Swapping takes as long as a cheap env's step, so it happens lazily."""

    def __init__(self, seed: int | None = None) -> None:
        self.state = random.Random(seed).getstate()

    def use(self) -> None:
        global _in_use
        if _in_use is not self:
            _in_use.state = random.getstate()
            random.setstate(self.state)
            _in_use = self


_USERS = _in_use = _PythonStream()


def give_back_random() -> None:
    """Make `random` the user's again, so that no draw of theirs or a library's shifts an env's."""
    _USERS.use()


class GlobalRandom:
    """Each env has its own stream of `np.random`. Of `random` they share one, unless `apart`."""

    def __init__(self, seeds: Sequence[int], apart: bool) -> None:
        # The second word keeps a stream from repeating the env's own `np_random`.
        self._numpy = [np.random.MT19937([seed, 1]) for seed in seeds]
        shared = [_PythonStream(seeds[0])] * len(seeds)
        self._python = list(map(_PythonStream, seeds)) if apart else shared

    def __enter__(self) -> None:
        self._users: Any = get_bit_generator()

    def use(self, env: int) -> None:
        """Within `with`, make the global generators that env's."""
        set_bit_generator(self._numpy[env])
        self._python[env].use()

    def __exit__(self, *_: object) -> None:
        set_bit_generator(self._users)

    def python_state(self) -> tuple:
        """The first env's, which changes only if it draws."""
        self._python[0].use()
        return random.getstate()

    def close(self) -> None:
        give_back_random()


@contextmanager
def seeded(seed: int = 0) -> Iterator[None]:
    """Draws within it repeat, and leave the user's own streams as they were."""
    with closing(streams := GlobalRandom([seed], apart=False)), streams:
        streams.use(0)
        yield


class SeedsItsReceiver:
    """Unpickling this seeds the global generators, which reaches a vector env's own workers."""

    def __init__(self, seed: int) -> None:
        self._code = f"import numpy, random; numpy.random.seed({seed}); random.seed({seed})"

    def __reduce__(self) -> tuple:
        return exec, (self._code, {})
