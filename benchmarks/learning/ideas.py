"""Whether each published idea in experiments/ does its job, on a task where it should matter.

    python -m benchmarks.learning.ideas [IDEA ...]

Each row is the same seeds with the idea and without, all else equal.
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import rljax
from benchmarks.learning.tasks import Glyph, Lock, NoisyLock, Shuffle
from experiments import crossq, random_shifts, redq, resets, rnd, spr


def final_return(run: rljax.Run) -> list[float]:
    return run.summary["eval_returns"]


def training_return(run: rljax.Run) -> list[float]:
    """Of the last episodes. A fresh `Shuffle` would have other answers."""
    return [row["episode_return"] for row in run.metrics[-len(run.summary["seeds"]) :]]


def signal_share(run: rljax.Run) -> list[float]:
    """The share of the features' variance that is due to a `NoisyLock`'s cell, not its noise."""
    env, seen, shares = NoisyLock(), [], []
    env.reset(seed=0)
    for cell in range(len(env.code) - 1):
        env.place = cell
        seen += [env.show() for _ in range(500)]
    model = run.parts["agent"].build(rljax.agents.Task(run.spec, 1, 1)).model
    for index in range(len(run.summary["seeds"])):
        features = model.online(run.chosen("last", index)["params"]).features(
            np.array(seen)[:, None]
        )
        by_cell = features.reshape(-1, 500, features.shape[-1])
        shares.append(float(by_cell.mean(1).var(0).sum() / features.var(0).sum()))
    return shares


class Row(NamedTuple):
    idea: rljax.agents.AgentOptions
    plain: rljax.agents.AgentOptions
    env: Any
    steps: int
    seeds: int
    settings: dict[str, Any]
    measures: tuple[Callable[[rljax.Run], list[float]], ...] = (final_return,)


STEADY = {"anneal_learning_rate": False}
ROWS = {
    "crossq": Row(
        rljax.SAC(**crossq.agent.given(), critic_network_options={"width": 128}),
        rljax.SAC(),
        "HalfCheetah-v4",
        20_000,
        5,
        {"hidden_sizes": (128, 128), "batch_size": 128, "learning_rate": 1e-3}
        | {"learning_starts": 2_000, "steps_per_update": 1, "eval_episodes": 5},
    ),
    "redq": Row(redq.agent, rljax.SAC(), "Pendulum-v1", 2_000, 5, STEADY),
    "spr": Row(
        spr.agent,
        rljax.DQN(),
        NoisyLock,
        24_000,
        10,
        {"hidden_sizes": (64, 64), "batch_size": 64, "n_step": 1, "gamma": 0.9, "epsilon_end": 1}
        | {"eval_episodes": 50, "epsilon_hold": 1, **STEADY}
        | {"normalize_observations": False, "normalize_rewards": False},
        (signal_share, final_return),
    ),
    "rnd": Row(rnd.agent, rljax.PPO(), Lock, 100_000, 5, {}),
    "random_shifts": Row(
        rljax.DQN(transforms=[partial(random_shifts.shifted, pad=2)]),
        rljax.DQN(),
        Glyph,
        4_000,
        5,
        {"hidden_sizes": (64, 64), "batch_size": 32, "steps_per_update": 1}
        | {"learning_starts": 200, "eval_episodes": 200},
    ),
    "resets": Row(
        rljax.DQN(**resets.with_resets(3_000).given() | {"reset_layers": {"*": 0}}),
        rljax.DQN(n_step=3, gamma=0.997),
        Shuffle,
        30_000,
        5,
        {"hidden_sizes": (32, 32), "layer_norm": False, "learning_rate": 0.01, "batch_size": 32}
        | {"num_envs": 2, "buffer_size": 1_500, "steps_per_update": 1, **STEADY}
        | {"epsilon_end": 0.2, "epsilon_steps": 1_000, "eval_episodes": 0, "log_every": 500},
        (training_return,),
    ),
}


def train(agent: rljax.agents.AgentOptions, row: Row) -> rljax.Run:
    settings = {"total_steps": row.steps, "num_seeds": row.seeds, "eval_greedy": True}
    settings |= {"progress": False, "diagnostics": False}
    return rljax.train(agent, row.env, **settings, **row.settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ideas", nargs="*", default=ROWS, metavar="IDEA", help=", ".join(ROWS))
    print("| idea | task | steps | seeds | measure | with: median (range) | without |")
    print("|---|---|--:|--:|---|--:|--:|")
    for name in parser.parse_args().ideas:
        row = ROWS[name]
        runs = train(row.idea, row), train(row.plain, row)
        about = f"`{name}`", getattr(row.env, "__name__", row.env), f"{row.steps:,}", str(row.seeds)
        for measure in row.measures:
            figures = np.round([measure(run) for run in runs], 2)
            cells = (f"{median(x):,.4g} ({min(x):,.4g} to {max(x):,.4g})" for x in figures)
            label = measure.__name__.replace("_", " ")
            print("|", " | ".join([*about, label, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
