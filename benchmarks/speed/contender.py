"""One library on one workload, in that library's own environment. `race.py` runs this.

python contender.py LIBRARY WORKLOAD [CLEANRL_CHECKOUT]
"""

import sys
from functools import partial

import ours
import peers
from stopwatch import Stopwatch
from workloads import GPU_WORKLOADS, TINY_WORKLOADS, WORKLOADS

LIBRARIES = {
    "rljax": ours.train,
    "emulator": ours.emulator,
    "matmuls": ours.matmuls,
    "sb3": partial(peers.baselines, "stable_baselines3"),
    "sbx": partial(peers.baselines, "sbx"),
    "cleanrl-torch": partial(peers.cleanrl, ""),
    "cleanrl-jax": partial(peers.cleanrl, "_jax"),
    "tianshou": peers.tianshou,
    "rejax": peers.rejax,
    "numpy": peers.numpy_table,
}

if __name__ == "__main__":
    library, work = sys.argv[1], (WORKLOADS | GPU_WORKLOADS | TINY_WORKLOADS)[sys.argv[2]]
    warm_steps = 1 if library == "matmuls" else work.warm_steps
    cycle = 1 if library in ("emulator", "matmuls") else work.cycle
    LIBRARIES[library](work, Stopwatch(warm_steps, cycle))
