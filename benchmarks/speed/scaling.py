"""What each feature adds to a run's time and memory, and what ten times the size does."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rljax.config.config_file import to_yaml

BASE = {
    "agent": "dqn",
    "env": "Acrobot-v1",
    "total_steps": 1_000_000,
    "num_envs": 32,
    "steps_per_update": 256,
    "buffer_size": 100_000,
}
PYTHON = "from Python, with no folder"
CHANGES = {
    "none": {},
    PYTHON: {},
    "1,000 logged rows": {"log_every": 1_000},
    "20 evaluations": {"eval_every": 50_000},
    "10 checkpoints": {"checkpoint_every": 100_000},
    "prioritised replay": {"prioritized": True},
    "10 times the envs": {"num_envs": 320},
    "10 times the buffer": {"buffer_size": 1_000_000},
    "10 times the seeds": {"num_seeds": 10},
}
_SCRIPT = "import json, rljax; print(json.dumps(rljax.train(**{}, progress=False).summary))"


def measure(change: str) -> dict[str, float]:
    """The summary's seconds, those of the whole process, and its peak of resident memory."""
    settings = BASE | CHANGES[change]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.yaml").write_text(to_yaml(settings))
        arguments = "-m rljax train --config run.yaml --out run"
        command = ["-c", _SCRIPT.format(settings)] if change == PYTHON else arguments.split()
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], cwd=folder, stdout=subprocess.PIPE)
        with process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The run with {change} failed.")
        whole, stored = time.perf_counter() - started, Path(folder, "run", "summary.json")
        summary = json.loads(printed if change == PYTHON else stored.read_bytes())
    parts = {name: x for name, x in summary.items() if name.endswith("_seconds")}
    return parts | {"process_seconds": whole, "peak_gb": usage.ru_maxrss * 1_024 / 1e9}
