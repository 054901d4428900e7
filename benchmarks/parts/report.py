"""Seconds for `rljax report` on 57 games x 5 agents x 5 seeds, with a folder for each seed.

    python benchmarks/parts/report.py [FOLDER]

The runs are made up: real configs, with random curves of 200 rows.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import rljax.reports
from rljax.config.config_file import to_yaml
from rljax.config.resolving import Config

AGENTS = "dqn", "c51", "iqn", "rainbow", "ppo"


def write_run(folder: Path, config: dict, returns: np.ndarray, **summary: object) -> None:
    """`returns` are `[seeds, rows]`, and each seed's last is also its evaluation."""
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(to_yaml(config), "utf-8")
    others = dict.fromkeys(
        ("updates", "steps_per_second", "episodes", "loss", "value"), 0.123456789
    )
    rows = (
        {"step": 50_000 * row, "seed": seed, "seconds": 2.5 * row, "recent_return": x} | others
        for seed, own in enumerate(returns.tolist(), config["seed"])
        for row, x in enumerate(own, 1)
    )
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ended = {"status": "finished", "steps": config["total_steps"], "scores": [None]}
    ended |= {"eval_returns": returns[:, -1].tolist(), "stopped_by_callback": False, "diverged": []}
    (folder / "summary.json").write_text(json.dumps(ended | summary))


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    games = Path(rljax.reports.__file__).with_name("atari57_scores.csv").read_text().splitlines()
    for game, (rank, agent) in product(csv.DictReader(games), enumerate(AGENTS)):
        config = Config.resolve(agent, {"env": game["env_id"]}).as_dict()
        low, high, level = float(game["random"]), float(game["human"]), random.normal(rank / 5, 0.5)
        for seed in range(5):
            rise = np.linspace(0, 1, 200) ** 0.5 + random.normal(0, 0.03, 200)
            returns = low + (high - low) * random.lognormal(level, 0.2) * rise
            write_run(
                folder / f"{agent}-{game['env_id']}-{seed}", config | {"seed": seed}, returns[None]
            )
    started, page = time.perf_counter(), folder / "report.html"
    subprocess.run([sys.executable, "-m", "rljax", "report", folder, "--out", page], check=True)
    print(f"{time.perf_counter() - started:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
