"""Wall time of many CartPole seeds in rljax, and of as many runs of each peer.

    python benchmarks/speed/seeds.py --peers PYTHON [--seeds 64] [--peer-runs 8]

Times are from the command to its exit. A peer runs one process on each core, and the time of
`--peer-runs` is scaled to `--seeds`. rljax also writes its run's folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

STEPS = 51_200
OURS = {
    "dqn": "--num-envs 8 --batch-size 128 --steps-per-update 8 --n-step 1 --no-double --no-dueling "
    "--no-layer-norm --tau 1 --target-update-period 125 --learning-starts 1000",
    "ppo": "--num-envs 8 --batch-size 256 --rollout-steps 128 --num-epochs 4",
}
THEIRS = {
    "dqn": "batch_size=128, train_freq=1, target_update_interval=1000, learning_starts=1000",
    "ppo": "batch_size=256, n_steps=128, n_epochs=4",
}
PEER = """
import {package}
from stable_baselines3.common.env_util import make_vec_env
envs, network = make_vec_env("CartPole-v1", 8), dict(net_arch=[64, 64])
{package}.{agent}("MlpPolicy", envs, policy_kwargs=network, {settings}).learn({steps})
"""


def seconds(commands: list[list], at_once: int) -> float:
    def run(command: list) -> None:
        one_thread = os.environ | ({"OMP_NUM_THREADS": "1"} if at_once > 1 else {})
        subprocess.run(command, env=one_thread, check=True, stdout=subprocess.DEVNULL)

    started = time.perf_counter()
    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(run, commands))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="a Python that has SB3 and SBX")
    parser.add_argument("--seeds", type=int, default=64)
    parser.add_argument("--peer-runs", type=int, default=8)
    arguments = parser.parse_args()
    print("| agent | library | seconds | rljax takes |\n|---|---|--:|--:|")
    for agent, flags in OURS.items():
        shared = f"--total-steps {STEPS} --num-seeds {arguments.seeds} --eval-episodes 0"
        command = f"-m rljax train {agent} --env CartPole-v1 --hidden-sizes 64 64 {shared} {flags}"
        with tempfile.TemporaryDirectory() as out:
            ours = seconds([[sys.executable, *command.split(), "--out", out]], 1)
        print(f"| {agent} | rljax | {ours:.0f} | |", flush=True)
        for package in ("stable_baselines3", "sbx") if arguments.peers else ():
            code = PEER.format(
                package=package, agent=agent.upper(), settings=THEIRS[agent], steps=STEPS
            )
            runs = [[arguments.peers, "-c", code]] * arguments.peer_runs
            theirs = seconds(runs, os.cpu_count()) * arguments.seeds / arguments.peer_runs
            print(f"| {agent} | {package} | {theirs:.0f} | {ours / theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
