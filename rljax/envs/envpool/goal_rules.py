"""The rewards of envpool's goal tasks, which it computes in C++ only for an episode's own goal."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from rljax.envs.interface import GoalRules

_MAZE_THRESHOLD = 0.45


def goal_rules(env_id: str, config: Any) -> GoalRules | None:
    """For the tasks in which a goal is a position."""
    is_maze = env_id.startswith("PointMaze")
    if not (is_maze or env_id.startswith(("Fetch", "HandReach"))):
        return None

    def reward(achieved: Array, desired: Array, info: Any) -> Array:
        distance, is_dense = jnp.linalg.norm(achieved - desired), config.reward_type == "dense"
        if is_maze:
            return jnp.exp(-distance) if is_dense else distance <= _MAZE_THRESHOLD
        return -distance if is_dense else -jnp.float32(distance > config.distance_threshold)

    def terminated(achieved: Array, desired: Array, info: Any) -> Array:
        ends_there = is_maze and not config.continuing_task
        return ends_there & (jnp.linalg.norm(achieved - desired) <= _MAZE_THRESHOLD)

    return GoalRules(reward, terminated, np.float32)
