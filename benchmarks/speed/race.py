"""Libraries on the same workload, in short turns, so that a slow spell of the machine hits all."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from stopwatch import MARK
from workloads import Workload

CONTENDER = Path(__file__).resolve().with_name("contender.py")
LIMITS = "emulator", "matmuls"
_ON_TORCH = "sb3", "cleanrl-torch", "tianshou"
_IN_REACH = 0.7  # of the fastest peer. A slower one gets no second turn.


class Places(NamedTuple):
    """Where the peers are installed. Those without a place sit out."""

    peers: Path | None = None
    rejax: Path | None = None
    cleanrl: Path | None = None
    cleanrl_python: Path | None = None


class Contender:
    """A process that warms up, and then waits for its turns."""

    def __init__(self, stack: ExitStack, library: str, command: list, variables: dict) -> None:
        self.library, self.speeds, self.startup = library, [], 0.0
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        self._errors = Path(folder, "errors.txt")
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(self._errors.open("w")),
            text=True,
        )
        self._process = stack.enter_context(process)
        stack.callback(process.kill)

    def wait_until_warm(self) -> None:
        self.startup = self.startup or self._figure()

    def take_turn(self, seconds: float) -> None:
        print(seconds, file=self._process.stdin, flush=True)
        self.speeds.append(self._figure())

    def _figure(self) -> float:
        for line in self._process.stdout:
            if line.startswith(MARK):
                return float(line.removeprefix(MARK))
        sys.exit(f"{self._process.args} failed:\n{self._errors.read_text()}")


def enter(
    stack: ExitStack, name: str, work: Workload, places: Places, limits: Sequence[str], wait: bool
) -> list[Contender]:
    """Start rljax, `limits` and the peers. Unless they `wait`, they warm up all at once."""
    own = places.rejax if work.backend == "jax" else Path(sys.executable)
    field, checkout = [], [places.cleanrl.resolve()] if places.cleanrl else []
    for library in "rljax", *limits, *work.peers:
        python = own if library in ("rljax", "rejax", *LIMITS) else places.peers
        python = places.cleanrl_python if "cleanrl" in library else python
        # PyTorch may be quicker on one thread with a small network, so it gets both chances.
        both = library in _ON_TORCH and not work.atari
        for variables in [{}, *[{"OMP_NUM_THREADS": "1"}] * both] if python else ():
            command = [python.absolute(), CONTENDER, library, name, *checkout]
            field.append(Contender(stack, library, command, variables))
            if wait:
                field[-1].wait_until_warm()
    return field


def race(field: Sequence[Contender], seconds: float, repeats: int) -> dict[str, dict]:
    """Each library's speed in each turn and its start-up, with the better of its settings."""
    for contender in field:
        contender.wait_until_warm()
    peers = [x for x in field if x.library not in ("rljax", *LIMITS)]
    for _ in range(repeats):
        lead = max((median(x.speeds) for x in peers if x.speeds), default=0)
        for contender in field:
            if contender not in peers or max(contender.speeds, default=lead) >= _IN_REACH * lead:
                contender.take_turn(seconds)
    slowest_first = sorted(field, key=lambda contender: median(contender.speeds))
    return {x.library: {"speeds": x.speeds, "startup": x.startup} for x in slowest_first}
