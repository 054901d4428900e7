"""DrQ-v2 swings up a pendulum that it sees only as pictures, with and without its shifts.

    python -m benchmarks.learning.pixels [--steps 12000] [--seeds 3]

The pictures are drawn in JAX, since MuJoCo takes 25 ms for one without a GPU.
"""

import argparse

import jax.numpy as jnp
from jax import Array

import rljax

SIDE = 48


def drawn(observation: Array) -> Array:
    """A rod on a dark ground, from the cosine and sine of its angle. Its speed is not shown."""
    cosine, sine, _ = observation
    up, right = jnp.meshgrid(jnp.linspace(1, -1, SIDE), jnp.linspace(-1, 1, SIDE), indexing="ij")
    along = jnp.clip(up * cosine + right * sine, 0, 0.75)
    distance = jnp.hypot(up - along * cosine, right - along * sine)
    return (255 * jnp.clip((0.14 - distance) * SIDE / 2, 0, 1)).astype(jnp.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shifts", type=int, nargs="+", default=[4, 0])
    given = parser.parse_args()
    settings = {"observation_function": drawn, "action_repeat": 2, "frame_stack": 3}
    settings |= {"total_steps": given.steps, "num_seeds": given.seeds, "eval_episodes": 50}
    settings |= {"noise_sigma": "linear(1, 0.1)", "progress": False}
    print("| random_shift | random | each seed | seconds |\n|--:|--:|--:|--:|")
    for shift in given.shifts:
        summary = rljax.train("drqv2", "Pendulum-v1", random_shift=shift, **settings).summary
        scores = ", ".join(f"{score:.0f}" for score in summary["eval_returns"])
        random = summary["random_play"][0]["return"]
        print(f"| {shift} | {random:.0f} | {scores} | {summary['seconds']:.0f} |", flush=True)


if __name__ == "__main__":
    main()
