"""How the host paces compiled programs."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rljax.envs.gymnasium.global_random import give_back_random

# Each chunk maps its scratch memory afresh, which is slow for a large batch of images on a CPU.
_CHUNK_SECONDS = 2.0


@dataclass
class Pace:
    """Chooses chunks of about two seconds. Their lengths have no effect on results."""

    length: int = 1

    @contextmanager
    def chunk(self, most: int) -> Iterator[int]:
        length, started = min(self.length, most), time.perf_counter()
        yield length
        give_back_random()
        seconds = time.perf_counter() - started
        self.length = min(4 * self.length, math.ceil(length * _CHUNK_SECONDS / seconds), 2**20)
