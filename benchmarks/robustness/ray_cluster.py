"""A sweep on a two-node Ray cluster, of which one node is killed, and a search that is killed.

    pip install '.[ray]' && python benchmarks/robustness/ray_cluster.py

Ray would look up an outside address and report usage. So this turns off its statistics and its
dashboard, binds it to 127.0.0.1, and runs in a network namespace that has only loopback.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

RAY, ADDRESS = Path(sys.executable).with_name("ray"), "127.0.0.1:6379"
SWEEP = """
agent: dqn
env: CartPole-v1
total_steps: 200_000
checkpoint_every: 40_000
log_every: 10_000
sweep: {grid: {n_step: [1, 2, 3, 4]}}
"""
SEARCH = """
agent: dqn
env: CartPole-v1
total_steps: 20_000
sweep:
  search: {trials: 8, batch: 4, settings: {learning_rate: {low: 1e-5, high: 1e-2, log: true}}}
"""


def node(*flags: str) -> psutil.Popen:
    shared = "--block --node-ip-address=127.0.0.1 --num-cpus=1 --disable-usage-stats"
    command = [RAY, "start", *shared.split(), "--object-store-memory=100000000", *flags]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True)
    assert any("block" in line for line in process.stdout), "the node did not start"
    return process


def kill(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for each in process, *process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def search(scratch: Path) -> None:
    """Its own process is killed during the second batch, and the same command then ends it."""
    (scratch / "search.yaml").write_text(SEARCH)
    command = [sys.executable, "-m", "rljax", "sweep", scratch / "search.yaml", "--ray", ADDRESS]
    first = psutil.Popen(command := [*command, "--out", scratch / "search"])
    while len(list(scratch.glob("search/early/*/config.yaml"))) <= 4:
        assert first.poll() is None
        time.sleep(0.05)
    kill(first)
    subprocess.run(command, check=True)
    assert len(list(scratch.glob("search/early/*/summary.json"))) == 8


def main(scratch: Path) -> None:
    (scratch / "sweep.yaml").write_text(SWEEP)
    nodes = [
        node("--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={scratch}/ray")
    ]
    try:
        nodes.append(node(f"--address={ADDRESS}"))
        command = ["sweep", scratch / "sweep.yaml", "--out", scratch / "out", "--ray", ADDRESS]
        sweep = subprocess.Popen([sys.executable, "-m", "rljax", *command])
        while len(list(scratch.glob("out/*/summary.json"))) < 2:  # each node has a checkpoint
            assert sweep.poll() is None
            time.sleep(0.05)
        kill(nodes[1])
        assert not sweep.wait()
        search(scratch)
    finally:
        for process in nodes:
            kill(process)
    resumed = 0
    for trial in sorted((scratch / "out").iterdir()):
        summary = json.loads((trial / "summary.json").read_text())
        rows = map(json.loads, (trial / "metrics.jsonl").read_text().splitlines())
        assert [row["step"] for row in rows] == list(range(10_000, 200_001, 10_000))
        starts = [start["step"] for start in summary["provenance"]]
        print(trial.name, summary["status"], "with starts at steps", starts)
        resumed += len(starts) > 1
    assert resumed == 1


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", sys.executable, __file__])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
