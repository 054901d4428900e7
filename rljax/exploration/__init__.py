"""Ways to act other than greedily. Every env in the batch draws its own randomness."""

from rljax.exploration.discrete import epsilon_greedy
from rljax.exploration.noise import gaussian, ornstein_uhlenbeck

__all__ = ["epsilon_greedy", "gaussian", "ornstein_uhlenbeck"]
