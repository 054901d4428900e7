"""The `rljax` command."""

import sys
from collections.abc import Sequence

from rljax.errors import TrainingError, UsageError, did_you_mean

_HELP = """\
usage: rljax COMMAND [ARGUMENTS]

Reinforcement learning on JAX, compiled in one loop around real simulators.

commands:
  train    train an agent; see `rljax train --help`

examples:
  rljax train dqn --env CartPole-v1
  rljax train sac --env Pendulum-v1 --num-seeds 5 --out runs/pendulum
  rljax train dqn --env Pong-v5 --preset paper
  rljax train --config experiments/pong.yaml
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 if training failed, 2 for bad input and 130 on Ctrl-C."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if command in ("-h", "--help"):
            print(_HELP, end="")
            return 0
        if command != "train":
            raise UsageError(f"Unknown command {command!r}.{did_you_mean(command, ['train'])}")
        from rljax.cli.train import train_command  # loads JAX, which `--help` should not wait for

        return train_command(rest)
    except (UsageError, TrainingError) as error:
        print("rljax:", *str(error).splitlines(), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
