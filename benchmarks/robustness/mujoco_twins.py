"""How envpool's MuJoCo tasks differ from Gymnasium's of the same id.

    pip install 'gymnasium[mujoco]' && python benchmarks/robustness/mujoco_twins.py

Both begin in the same state and get the same random actions, for a few steps of several episodes.
"""

import warnings

import envpool
import gymnasium
import numpy as np

TASKS = "HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid"
EPISODES, STEPS = 10, 20


def differences(env_id: str) -> tuple[float, float, list[int]]:
    """The largest in any observed number and in a reward, and the places that ever differ."""
    pool, env = envpool.make(env_id, "gymnasium"), gymnasium.make(env_id)
    body, seen, paid = env.unwrapped, [], []
    env.action_space.seed(0)
    for _ in range(EPISODES):
        env.reset()
        first, hidden = pool.reset()[0][0], 2 if env_id.startswith(("Ant", "Humanoid")) else 1
        position, speed, _ = np.split(first, np.cumsum([body.model.nq - hidden, body.model.nv]))
        body.set_state(np.r_[np.zeros(hidden), position], speed)
        for _ in range(STEPS):
            action = env.action_space.sample()
            ours, theirs = pool.step(action[None]), env.step(action)
            seen.append(np.abs(ours[0][0] - theirs[0]))
            paid.append(abs(ours[1][0] - theirs[1]))
            if ours[2][0] or theirs[2]:
                break
    return np.max(seen), max(paid), np.flatnonzero(np.max(seen, 0) > 1e-2).tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| id | observation | reward | numbers that differ |\n|---|--:|--:|---|")
    for env_id in (f"{task}-v{version}" for task in TASKS for version in (4, 5)):
        seen, paid, places = differences(env_id)
        span = f"{len(places)}, from {places[0]} to {places[-1]}" if places else "none"
        print(f"| {env_id} | {seen:.1g} | {paid:.1g} | {span} |", flush=True)
