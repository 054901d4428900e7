"""What the diagnostics and the running statistics of the default presets cost.

    python -m benchmarks.parts.overheads

The same run is compiled with both, without the diagnostics, and without either. The three then take
turns at training from one logged row to the next.
"""

from collections.abc import Callable
from typing import Any

from benchmarks.parts.timing import race
from rljax.config.resolving import Config
from rljax.run.program import Program

# The agent, the env, and the steps between rows, which are whole rollouts.
ROWS = [
    ("dqn", "CartPole-v1", 1_000),
    ("dqn", "LunarLander-v3", 3_000),
    ("c51", "Acrobot-v1", 1_000),
    ("pqn", "CartPole-v1", 5_120),
    ("ppo", "CartPole-v1", 5_120),
    ("ppo", "HalfCheetah-v4", 10_240),
    ("td3", "Pendulum-v1", 400),
]
_QUIET = {"diagnostics": False}
_RAW = {"normalize_observations": False, "normalize_rewards": False}
_WARM_STEPS = 6_000  # by which every agent has begun to learn


def one_row(agent: str, env: str, steps: int, settings: dict[str, Any]) -> Callable[[], None]:
    program = Program(*Config.with_factory(agent, {"env": env, "total_steps": 200_000} | settings))
    program.start()

    def train(steps: int = steps) -> None:
        end = program.rows + steps // program.run.num_envs
        while program.rows < end:
            program.advance(end - program.rows)
        program.take_diagnostics()

    train(_WARM_STEPS)
    return train


def main() -> None:
    print("| agent | env | steps/s | diagnostics | statistics |\n|---|---|--:|--:|--:|")
    for agent, env, steps in ROWS:
        turns = [one_row(agent, env, steps, settings) for settings in ({}, _QUIET, _QUIET | _RAW)]
        both, quiet, neither = race(turns, turns=25)
        shares = f"{1 - quiet / both:.1%} | {(quiet - neither) / both:.1%}"
        print(f"| {agent} | {env} | {steps / both:,.0f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
