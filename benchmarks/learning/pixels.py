"""DrQ-v2 on two small tasks that it sees only as pictures, with and without its shifts.

    python -m benchmarks.learning.pixels [--tasks Pendulum Reach] [--seed 0] [--seeds 5]

The pictures are drawn here, since MuJoCo takes 25 ms for one without a GPU.
"""

import argparse

import gymnasium
import jax.numpy as jnp
import numpy as np
from jax import Array

import rljax

SIDE, STEPS = 48, 6_000


def drawn(observation: Array) -> Array:
    """A pendulum's rod, from the cosine and sine of its angle. Its speed is not shown."""
    cosine, sine, _ = observation
    up, right = jnp.meshgrid(jnp.linspace(1, -1, SIDE), jnp.linspace(-1, 1, SIDE), indexing="ij")
    along = jnp.clip(up * cosine + right * sine, 0, 0.75)
    distance = jnp.hypot(up - along * cosine, right - along * sine)
    return (255 * jnp.clip((0.14 - distance) * SIDE / 2, 0, 1)).astype(jnp.uint8)


class Reach(gymnasium.Env):
    """A red dot is to reach a green one, anywhere on the screen. A step pays up to 1 near it."""

    observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.dots = self.np_random.uniform(4, SIDE - 4, (2, 2))
        return self.picture(), {}

    def step(self, action: np.ndarray) -> tuple:
        self.dots[0] = np.clip(self.dots[0] + 2 * action, 4, SIDE - 4)
        reward = np.exp(-np.linalg.norm(self.dots[0] - self.dots[1]) / 8)
        return self.picture(), reward, False, False, {}

    def picture(self) -> np.ndarray:
        distances = np.linalg.norm(np.indices((SIDE, SIDE)).T[:, :, None] - self.dots, axis=-1)
        return np.pad(255 * np.clip(3.5 - distances, 0, 1), ((0, 0), (0, 0), (0, 1))).astype("u1")


TASKS = {
    "Pendulum": {
        **{"env": "Pendulum-v1", "observation_function": drawn},
        **{"action_repeat": 2, "frame_stack": 3},
    },
    "Reach": {"env": Reach, "max_episode_steps": 50},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    settings = {"total_steps": STEPS, "seed": given.seed, "num_seeds": given.seeds}
    settings |= {"noise_sigma": "linear(1, 0.1)", "eval_episodes": 50, "progress": False}
    print("| task | random_shift | random | each seed |\n|---|--:|--:|--:|")
    for task in given.tasks:
        for shift in 4, 0:
            summary = rljax.train("drqv2", random_shift=shift, **settings, **TASKS[task]).summary
            scores = ", ".join(f"{score:.0f}" for score in summary["eval_returns"])
            random = summary["random_play"][0]["return"]
            print(f"| {task} | {shift} | {random:.0f} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
