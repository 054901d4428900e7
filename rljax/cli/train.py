"""`rljax train`."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rljax.agents import AGENTS
from rljax.cli.flags import Parser, text_or_none
from rljax.config.config_file import read_config
from rljax.config.resolving import Config, agent_named, agent_option_names, merge
from rljax.config.run_options import RunOptions
from rljax.errors import UsageError
from rljax.run import train

_DESCRIPTION = f"""\
Train AGENT: one of {", ".join(AGENTS)}, or module:name of your own.
`rljax train AGENT --help` adds its own options.
Flags override the config file, and what neither sets comes from the preset for the agent and env.
"""


def command(arguments: Sequence[str]) -> int:
    flags = list(arguments)
    named = flags.pop(0) if flags and not flags[0].startswith("-") else None
    early = Parser(add_help=False)
    early.add_argument(
        "--config", type=Path, default=None, metavar="FILE", help="A YAML file of options."
    )
    path = early.parse_known_args(flags)[0].config
    from_file = read_config(path) if path else {}
    if from_file.keys() & {"sweep", "per_agent", "per_env"}:
        raise UsageError(f"{path} is a sweep file. Run it with `rljax sweep {path}`.")
    in_file = from_file.pop("agent", None)
    agent = named or in_file

    parser = Parser(
        prog=f"rljax train {agent or 'AGENT'}",
        usage="%(prog)s --env ENV [OPTIONS]",
        description=_DESCRIPTION,
        parents=[early],
    )
    parser.add_argument(
        "--out", metavar="FOLDER", help="The run's folder. By default a new one in runs/."
    )
    parser.add_options("run options", RunOptions)
    if agent is None and not {"-h", "--help"} & set(flags):
        raise UsageError(f"Name an agent first ({', '.join(AGENTS)}): rljax train dqn --env ENV")
    if agent is not None:
        kind, for_loss = agent_named(agent), Parser(add_help=False)
        for_loss.add_argument("--loss", type=text_or_none, default=from_file.get("loss"))
        loss = for_loss.parse_known_args(flags)[0].loss
        agent_option_names(kind, {"loss": loss})
        parser.add_options(f"{agent} options", kind)
        parser.add_options(f"options of {loss}", kind.loss_options(loss))
    given = parser.given(flags)
    del given["config"]
    settings = merge(from_file, given)
    if "env" not in settings:
        raise UsageError("Name an env, as in --env CartPole-v1.")
    out = str(settings.pop("out", None) or _new_folder(str(agent), str(settings["env"])))
    if from_file and given:
        _drop_displaced(str(agent), settings, from_file, given)

    run = train(agent, out=out, **settings)
    return 1 if run.summary["failures"] else 0


def _drop_displaced(agent: str, settings: dict, from_file: dict, flags: dict) -> None:
    """Flags override the file, also where they take away the effect of another of its options."""
    displaced = Config.effective(agent, settings)[1].keys() - flags.keys()
    if displaced:
        alone = {"env": settings["env"]} | {k: x for k, x in from_file.items() if k != "out"}
        for name in displaced - Config.effective(agent, alone)[1].keys():
            del settings[name]


def _new_folder(agent: str, env: str) -> Path:
    name = re.sub(r"[^\w.-]+", "_", f"{agent}-{env}")
    return Path("runs") / f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
