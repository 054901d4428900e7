"""Ways to choose actions. Every env in the batch draws its own randomness."""

from rljax.exploration.discrete import epsilon_greedy, epsilon_z_greedy, greedy, softmax
from rljax.exploration.noise import gaussian, held_gaussian, ornstein_uhlenbeck

__all__ = [
    "epsilon_greedy",
    "epsilon_z_greedy",
    "gaussian",
    "greedy",
    "held_gaussian",
    "ornstein_uhlenbeck",
    "softmax",
]
