"""Envs from PyPI on which no preset was tuned, beside Stable-Baselines3's defaults at equal time.

    pip install stable-baselines3 popgym gym-electric-motor gym-anytrading pygame-ce shapely \\
        svgpath2mpl
    pip install --no-deps flappy-bird-gymnasium mobile-env gymnasium-2048  # which ask for pygame
    python benchmarks/learning/unseen.py [--only ENV ...] [--seed 0]

rljax trains for a row's steps with its default preset. The same agent of SB3 then trains for as
many seconds as that took, compiling included. Each is scored on the same 30 episodes, in which PPO
and SAC sample their actions. Both see flattened observations.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean

import gymnasium
import numpy as np
import stable_baselines3
import torch
from gymnasium.wrappers import FlattenObservation, TimeLimit

import rljax

# The agent, the env, its steps, and its options.
ROWS = [
    ("dqn", "flappy_bird_gymnasium:FlappyBird-v0", 200_000, {"use_lidar": False}),
    ("dqn", "gymnasium_2048:gymnasium_2048/TwentyFortyEight-v0", 100_000, {}),
    ("ppo", "popgym:popgym-HigherLowerEasy-v0", 500_000, {}),
    ("ppo", "gym_anytrading:stocks-v0", 500_000, {}),
    ("ppo", "mobile_env:mobile-small-central-v0", 30_000, {}),
    ("sac", "gym_electric_motor:Cont-CC-PermExDc-v0", 40_000, {}),
]
_EPISODES, _MOST_STEPS = 30, 2_500


def make(env: str, options: dict) -> gymnasium.Env:
    made = gymnasium.make(env, disable_env_checker=True, **options)
    return TimeLimit(FlattenObservation(made), _MOST_STEPS)


def score(env: gymnasium.Env, act: Callable[[np.ndarray], np.ndarray]) -> float:
    returns = []
    for episode in range(_EPISODES):
        observation, total, over = env.reset(seed=10_000 + episode)[0], 0.0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, over = total + reward, terminated or truncated
        returns.append(total)
    return fmean(returns)


def compare(agent: str, make_env: Callable[[], gymnasium.Env], steps: int, seed: int) -> list[str]:
    settings = {"total_steps": steps, "seed": seed, "eval_episodes": 0, "progress": False}
    run = rljax.train(agent, make_env, **settings)
    seconds, ours = run.summary["seconds"], run.policy()
    ours = ours if agent == "dqn" else ours.sampling(seed)

    deadline = time.perf_counter() + seconds
    model = getattr(stable_baselines3, agent.upper())("MlpPolicy", make_env(), seed=seed)

    def in_time(*_: dict) -> bool:
        # Its DQN lowers epsilon over a tenth of the budget, so that follows its speed.
        share = 1 - (deadline - time.perf_counter()) / seconds
        model._total_timesteps = max(1, round(model.num_timesteps / share))
        return share < 1

    model.learn(10**9, in_time)
    env = make_env()
    env.action_space.seed(seed)
    policies = (
        lambda _: env.action_space.sample(),
        lambda observation: ours(observation[None])[0],
        lambda observation: model.predict(observation, deterministic=agent == "dqn")[0][()],
    )
    sizes = f"{seconds:.0f}", f"{steps:,}", f"{model.num_timesteps:,}"
    return [*sizes, *(f"{score(env, policy):,.4g}" for policy in policies)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="MODULE", help="such as popgym")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)  # which is quicker for such small networks
    print("| agent | env | seconds | steps | SB3's steps | random | rljax | SB3 |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for agent, env, steps, options in ROWS:
        module, _, name = env.partition(":")
        if module in (given.only or [module]):
            cells = compare(agent, partial(make, env, options), steps, given.seed)
            print("|", " | ".join([agent, f"`{name}`", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
