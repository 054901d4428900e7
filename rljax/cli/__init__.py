"""The `rljax` command."""

import gc
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from rljax.errors import EnvError, TrainingError, UsageError, did_you_mean

_COMMANDS = "train", "resume", "evaluate", "collect", "export", "inspect", "sweep", "report"
_HELP = """\
usage: rljax COMMAND [ARGUMENTS]

Reinforcement learning on JAX, compiled in one loop around real simulators.

commands:
  train     train an agent
  resume    go on with a run, or extend it
  evaluate  play a stored run's policy
  collect   write a policy's episodes, or a run's replay, as a dataset
  export    write a policy as one file
  inspect   show an env, and what is wrong with it
  sweep     run a grid of agents, envs and settings, or search among them
  report    turn runs into statistics, figures and tables

Each has its own --help. `rljax --version` prints the version.

examples:
  rljax train dqn --env CartPole-v1
  rljax train sac --env Pendulum-v1 --num-seeds 5 --out runs/pendulum
  rljax train dqn --env Pong-v5 --preset paper
  rljax train --config experiments/pong.yaml
  rljax evaluate runs/pendulum --episodes 100 --json
  rljax inspect Pong-v5 --out look
  rljax sweep experiments/exploration.yaml --out runs/exploration
  rljax report runs/exploration --out report.html
"""


def program() -> NoReturn:
    """`main` in a process of its own, which can spare itself a second of collecting garbage."""
    gc.set_threshold(50_000)  # imports and tracing make many objects, and keep them
    status = main()
    gc.freeze()  # or the interpreter would search them all on its way out
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 if training failed, 2 for bad input and 130 on Ctrl-C."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if command in ("-h", "--help"):
            print(_HELP, end="")
            return 0
        if command == "--version":
            print("rljax", import_module("importlib.metadata").version("rljax"))
            return 0
        if command not in _COMMANDS:
            raise UsageError(f"Unknown command {command!r}.{did_you_mean(command, _COMMANDS)}")
        sys.path.append(str(Path.cwd()))  # so that `module:name` finds a file here
        # Only now, because it loads JAX, which `--help` should not wait for.
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return import_module(f"rljax.cli.{command}").command(rest)
    except (UsageError, TrainingError) as error:
        if isinstance(error, EnvError):  # the fault is in the user's code, so show where
            if error.__cause__:
                traceback.print_exception(error.__cause__)
            print(*getattr(error, "__notes__", ()), sep="", end="", file=sys.stderr)
        print("rljax:", *str(error).splitlines(), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print("warning:", message, file=sys.stderr)
