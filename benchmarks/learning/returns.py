"""Evaluation returns of the default presets, against their targets and published figures.

    python -m benchmarks.learning.returns [--table TABLE] [--agents NAME ...] [--envs ID ...]
        [--seed 0] [--seeds N] [--other-units]

The exit status is 1 if a median misses its target.
"""

import argparse
from statistics import fmean, median
from typing import NamedTuple

import gymnasium
import numpy as np
from jax import Array

import rljax


class Row(NamedTuple):
    agent: str
    env: str
    target: float | None = None
    published: str = ""  # Z: RL Baselines3 Zoo, one evaluated run. C: CleanRL, training episodes.
    seeds: int = 5
    steps: int | None = None  # where fewer than the preset's
    greedy: bool = False  # even if its policy is stochastic
    options: dict | None = None  # the env's


_PLAIN_LEVELS = {"num_levels": 200, "use_backgrounds": False}
_INVADERS = {"env_id": "SpaceInvaders-MinAtar"}
TABLES = {
    "targets": [
        Row("dqn", "CartPole-v1", 475, "500 Z, 489 C"),
        Row("dqn", "Acrobot-v1", -100, "-76.6 Z, -91.5 C"),
        Row("dqn", "MountainCar-v0", -120, "-100.8 Z"),
        Row("dqn", "LunarLander-v3", 200, "154 Z"),
        Row("c51", "CartPole-v1", 475, "481 C"),
        Row("c51", "Acrobot-v1", -100, "-87.7 C"),
        Row("qrdqn", "CartPole-v1", 475),
        Row("qrdqn", "Acrobot-v1", -100),
        Row("iqn", "CartPole-v1", 475),
        Row("iqn", "Acrobot-v1", -100),
        Row("rainbow", "CartPole-v1", 475),
        Row("rainbow", "Acrobot-v1", -100),
        Row("btr", "CartPole-v1", 475),
        Row("btr", "Acrobot-v1", -100),
        Row("pqn", "CartPole-v1", 475, "495 C"),
        Row("pqn", "Acrobot-v1", -100, "-95.6 C"),
        Row("tabular-q", "FrozenLake-v1"),
        Row("tabular-q", "Taxi-v4"),
        Row("ddpg", "Pendulum-v1", -175, "-152 Z"),
        Row("ddpg", "MountainCarContinuous-v0", 90, "93.5 Z"),
        Row("td3", "Pendulum-v1", -175, "-152 Z"),
        Row("sac", "Pendulum-v1", -175, "-157 Z"),
        Row("ppo", "CartPole-v1", 475, "500 Z, 490 C"),
        Row("ppo", "Acrobot-v1", -100, "-73.5 Z, -86.4 C"),
        Row("ppo", "Pendulum-v1", -200, "-172 Z"),
        Row("ppo", "LunarLander-v3", 200, "242 Z"),
        Row("a2c", "CartPole-v1", 475),
        Row("a2c", "Acrobot-v1", -100),
        Row("reinforce", "CartPole-v1"),
    ],
    "box2d": [
        *(Row(x, "LunarLander-v3", 200, seeds=3) for x in ("c51", "qrdqn", "iqn", "rainbow")),
        Row("sac", "LunarLanderContinuous-v3", None, "260 Z", 1, 200_000, greedy=True),
        Row("td3", "BipedalWalker-v3", 280, seeds=1, steps=400_000),
        Row("sac", "BipedalWalker-v3", 280, seeds=1, steps=400_000, greedy=True),
    ],
    "pictures": [
        Row("ppo", "StarpilotEasy-v0", seeds=1, steps=300_000, options=_PLAIN_LEVELS),
        Row("dqn", "StarpilotEasy-v0", seeds=1, steps=300_000, options=_PLAIN_LEVELS),
        Row("ppo", "DefendTheCenter-v1", seeds=1, steps=80_000),
        Row("dqn", "DefendTheCenter-v1", seeds=1, steps=40_000),
    ],
    "minatar": [
        Row(agent, "gymnax:make", seeds=3, steps=40_000, options=_INVADERS)
        for agent in ("btr", "dqn")
    ],
    # The agent's preset was not tuned on these.
    "families": [
        Row("dqn", "FrozenLake8x8-v1", seeds=3),
        Row("dqn", "CliffWalking-v1", seeds=3),
        Row("ppo", "FrozenLake8x8-v1", seeds=3),
        Row("ppo", "CliffWalking-v1", seeds=3),
        Row("pqn", "LunarLander-v3", seeds=3),
        Row("ppo", "BipedalWalker-v3", seeds=1),
        Row("td3", "Reacher-v4", seeds=1, steps=50_000),
        Row("sac", "InvertedPendulum-v4", seeds=1, steps=30_000, greedy=True),
    ],
    "mujoco": [
        Row("ddpg", "HalfCheetah-v4", published="10,374 C", seeds=1),
        Row("ppo", "HalfCheetah-v4", published="1,443 C", seeds=1),
        Row("ppo", "Walker2d-v4", published="2,288 C", seeds=1),
    ],
}
# Under ten minutes, for after a change of precision or scheduling: each kind of update, once.
_QUICK = {
    "CartPole-v1": ("dqn", "c51", "pqn", "a2c"),
    "Acrobot-v1": ("dqn", "ppo"),
    "Taxi-v4": ("tabular-q",),
    "Pendulum-v1": ("td3", "sac", "ppo"),
}
TABLES["quick"] = [row for row in TABLES["targets"] if row.agent in _QUICK.get(row.env, ())]


def exact_return(env_id: str, actions: np.ndarray | None = None) -> float:
    """From Gymnasium's model of the env: the expected return of `actions`, or the best possible."""
    env = gymnasium.make(env_id)
    model, value = env.unwrapped.P, np.zeros(env.observation_space.n)
    for _ in range(env.spec.max_episode_steps):
        q = np.array([
            [sum(p * (r + (not done) * value[s]) for p, s, r, done in ends) for ends in to.values()]
            for to in model.values()
        ])  # fmt: skip
        value = q.max(1) if actions is None else q[np.arange(len(q)), actions]
    return float(env.unwrapped.initial_state_distrib @ value)


def shifted(observation: Array) -> Array:
    return observation + 10_000


def measure(row: Row, seed: int, other_units: bool) -> tuple[rljax.Run, list[float], float | None]:
    """The run, each seed's score, and the target. Scores are always in the env's own units."""
    settings = {"seed": seed, "num_seeds": row.seeds, "eval_episodes": 100, "progress": False}
    settings |= {"total_steps": row.steps} if row.steps else {}
    settings |= {"eval_greedy": True} if row.greedy else {}
    settings |= {"env_options": row.options} if row.options else {}
    if other_units:
        settings["reward_scale"] = 1_000
        if not rljax.envs.EnvFactory(rljax.envs.EnvOptions(env=row.env)).spec.raw.counts:
            settings["observation_function"] = shifted
    run = rljax.train(row.agent, row.env, **settings)
    if row.agent != "tabular-q":
        return run, run.summary["eval_returns"], row.target
    states = np.arange(run.params["q"].shape[1])
    env, masks = gymnasium.make(row.env).unwrapped, None
    if run.spec.mask:
        masks = [env.action_mask(state) for state in states]
    scores = [exact_return(row.env, run.policy(index)(states, masks)) for index in range(row.seeds)]
    return run, scores, 0.98 * exact_return(row.env)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, default="targets")
    parser.add_argument("--agents", nargs="+", choices=rljax.agents.AGENTS)
    parser.add_argument("--envs", nargs="+")
    parser.add_argument("--seed", type=int, default=0, help="the first of each row")
    parser.add_argument("--seeds", type=int, help="how many, in place of each row's own number")
    parser.add_argument(
        "--other-units", action="store_true", help="rewards times 1,000, observations plus 10,000"
    )
    given, missed = parser.parse_args(), False
    print("| agent | env | steps | seeds | random | target | median | worst | published |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    for row in TABLES[given.table]:
        if row.agent not in (given.agents or [row.agent]) or row.env not in (
            given.envs or [row.env]
        ):
            continue
        row = row._replace(seeds=given.seeds or row.seeds)
        run, scores, target = measure(row, given.seed, given.other_units)
        missed |= target is not None and median(scores) < target
        random = fmean(seed["return"] for seed in run.summary["random_play"])
        figures = random, target, median(scores), min(scores)
        cells = [row.agent + ", greedy" * row.greedy, row.env, f"{run.summary['steps']:,}"]
        cells += [str(row.seeds), *("" if x is None else f"{x:,.4g}" for x in figures)]
        print("|", " | ".join([*cells, row.published]), "|", flush=True)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
