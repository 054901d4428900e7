"""Seeds for the envs of a run."""

from collections.abc import Iterable

import numpy as np

TRAINING, EVALUATION, SAMPLING, COLLECTING = range(4)


def env_seeds(seeds: Iterable[int], num_envs: int, *purpose: int) -> list[int]:
    """`num_envs` well-mixed int32 seeds for each of `seeds`.

    envpool and Gymnasium would count up from one, so that runs 0 and 1 shared all envs but one.
    """
    streams = (np.random.SeedSequence(seed, spawn_key=purpose) for seed in seeds)
    return [int(word) >> 1 for stream in streams for word in stream.generate_state(num_envs)]
