"""Every envpool id that this machine has: which are refused and why, and a few steps of each kind.

    python benchmarks/robustness/envpool_ids.py [--only MODULE ...]

A kind is a module of envpool, a kind of observation and a kind of action. Each trains in a process
of its own, so that a crash is reported. The exit status is 1 if any fails.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict

import envpool

from rljax.config.resolving import Config
from rljax.errors import UsageError
from rljax.learning.architecture import observation_kind

_SHORT = """--total-steps 64 --num-envs 2 --rollout-steps 8 --num-epochs 1 --num-minibatches 1
    --eval-episodes 1 --eval-max-steps 20 --no-diagnostics --no-tensorboard"""


def outcome(env: str) -> str:
    command = [sys.executable, "-m", "rljax", "train", "ppo", "--env", env, *_SHORT.split()]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    last_line = done.stderr.strip().rpartition("\n")[2]
    return f"failed with {done.returncode}: {last_line}" if done.returncode else "trains"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="MODULE", help="such as mujoco.dmc")
    only, kinds, refused = parser.parse_args().only, defaultdict(list), defaultdict(list)
    for env in envpool.list_all_envs():
        module = envpool.registration.registry.specs[env][0].removeprefix("envpool.")
        if only and module not in only:
            continue
        try:
            spec = Config.with_factory("ppo", {"env": env})[1].spec
            kinds[module, observation_kind(spec), type(spec.actions).__name__].append(env)
        except UsageError as error:
            reason = str(error).removeprefix(env).partition(". ")[0].strip(" .")
            refused[module, re.sub(r"\[.*?\]|\d+", "N", reason)].append(env)
    counts = (sum(map(len, found.values())) for found in (kinds, refused))
    print("{:,} ids are accepted, and {:,} refused.\n".format(*counts))
    print("| module | ids | such as | refused because it |\n|---|--:|---|---|")
    for (module, reason), envs in refused.items():
        print(f"| {module} | {len(envs)} | {envs[0]} | {reason} |")
    print("\n| module | observations | actions | ids | tried | outcome |")
    print("|---|---|---|--:|---|---|")
    failed = False
    for kind, envs in kinds.items():
        result = outcome(envs[0])
        failed |= result != "trains"
        print("|", " | ".join([*kind, str(len(envs)), envs[0], result]), "|", flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
