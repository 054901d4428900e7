"""The time and memory that a million of Hopper's transitions take to enter a run's replay.

python -m benchmarks.parts.loading
"""

import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import jax
import numpy as np
import psutil

from rljax.config.resolving import Config
from rljax.datasets.minari_files import write_minari
from rljax.datasets.opening import dataset_digest
from rljax.loop.prefill import Prefill
from rljax.memory import tree_bytes
from rljax.replay import Row
from rljax.run.program import dataset_of, loop_and_inputs

EPISODES, LENGTH = 2_000, 500


def write(folder: Path) -> None:
    random, steps = np.random.default_rng(0), EPISODES * LENGTH
    spec = Config.with_factory("td3", {"env": "Hopper-v5"})[1].spec
    seen = random.random((EPISODES, LENGTH + 1, 11), np.float32)
    action, reward, never = seen[..., :3], seen[..., 0], np.zeros(LENGTH + 1, bool)
    episodes = (Row(seen[i], never, reward[i], never, action[i]) for i in range(EPISODES))
    write_minari(folder / "minari", episodes, spec, "Random numbers.")
    with h5py.File(folder / "d4rl.hdf5", "w") as file:
        file["observations"] = seen[:, :-1].reshape(steps, -1)
        file["next_observations"] = seen[:, 1:].reshape(steps, -1)
        file["actions"], file["rewards"] = action[:, 1:].reshape(steps, -1), reward[:, 1:].ravel()
        file["terminals"], file["timeouts"] = np.zeros((2, steps), bool)


def load(agent: str, path: str) -> None:
    """All that a run does for its dataset: the digest, the checks, compiling and the copying."""
    config, factory = Config.with_factory(agent, {"env": "Hopper-v5", "dataset": path})
    started = time.perf_counter()
    dataset_digest(path)
    dataset = dataset_of(config, factory)
    loop, inputs = loop_and_inputs([config], factory, dataset)
    seconds = time.perf_counter() - started
    state = jax.block_until_ready(jax.jit(loop.init)(*inputs))
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    started = time.perf_counter()
    state = jax.block_until_ready(Prefill(loop, factory, dataset)(state))
    seconds += time.perf_counter() - started
    done.set()
    extra, ring = max(sizes) - sizes[0], tree_bytes(state.ring)
    print(
        f"{agent} from {Path(path).name}: {seconds:.1f} s, and at most "
        f"{extra / 1e6:.0f} MB beside a ring of {ring / 1e6:.0f}"
    )


if __name__ == "__main__" and sys.argv[1:]:
    load(*sys.argv[1:])
elif __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write(Path(scratch))
        for agent, name in ("td3-bc", "minari"), ("td3-bc", "d4rl.hdf5"), ("sac", "d4rl.hdf5"):
            command = [sys.executable, "-m", __spec__.name, agent, f"{scratch}/{name}"]
            subprocess.run(command, check=True)
