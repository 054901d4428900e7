"""Q-learning with memory and without, on control tasks that do not show their velocities.

python -m benchmarks.learning.partial_views [--agent pqn] [--env Acrobot-v1] [--seeds 3]
"""

import argparse

from jax import Array

import rljax


def cartpole(observation: Array) -> Array:
    return observation[::2]


def acrobot(observation: Array) -> Array:
    return observation[:4]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="dqn")
    parser.add_argument("--env", choices=["CartPole-v1", "Acrobot-v1"], default="CartPole-v1")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    view = cartpole if given.env == "CartPole-v1" else acrobot
    for recurrent in "lstm", None:
        summary = rljax.train(
            given.agent,
            given.env,
            observation_function=view,
            recurrent=recurrent,
            num_seeds=given.seeds,
            progress=False,
        ).summary
        returns = ", ".join(f"{x:.0f}" for x in summary["eval_returns"])
        print(f"{given.agent} {given.env} recurrent {recurrent}: {returns}", end="  ")
        print(f"{summary['steps']:,} steps, {summary['seconds']:.0f} s", flush=True)
