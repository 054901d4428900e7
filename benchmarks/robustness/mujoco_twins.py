"""How envpool's MuJoCo tasks differ from Gymnasium's of the same id.

    pip install 'gymnasium[mujoco]' && python benchmarks/robustness/mujoco_twins.py

At each step Gymnasium's is put in the state that envpool's shows, and both get one random action.
"""

import warnings

import envpool
import gymnasium
import numpy as np

TASKS = "HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid"
EPISODES, STEPS = 10, 20


def differences(env_id: str) -> tuple[float, float, list[int]]:
    """What nine steps in ten stay within, in observation and reward, and the places that differ."""
    pool, env = envpool.make(env_id, "gymnasium"), gymnasium.make(env_id)
    body, seen, paid = env.unwrapped, [], []
    hidden = 2 if env_id.startswith(("Ant", "Humanoid")) else 1  # coordinates on the ground
    ends = np.cumsum([body.model.nq - hidden, body.model.nv])
    env.action_space.seed(0)
    for _ in range(EPISODES):
        env.reset()
        observation = pool.reset()[0][0]
        for _ in range(STEPS):
            position, speed, _ = np.split(observation, ends)
            body.set_state(np.r_[np.zeros(hidden), position], speed)
            action = env.action_space.sample()
            ours, theirs = pool.step(action[None]), env.step(action)
            observation = ours[0][0]
            if ours[2][0] or np.abs(observation[: ends[1]]).max() == 10:  # at which speeds clip
                break
            seen.append(np.abs(observation - theirs[0]))
            paid.append(abs(ours[1][0] - theirs[1]))
    often = np.quantile(seen, 0.9, axis=0)
    return often.max(), np.quantile(paid, 0.9), np.flatnonzero(often > 0.1).tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| id | observation | reward | numbers that differ |\n|---|--:|--:|---|")
    for env_id in (f"{task}-v{version}" for task in TASKS for version in (4, 5)):
        seen, paid, places = differences(env_id)
        span = f"{len(places)}, from {places[0]} to {places[-1]}" if places else "none"
        print(f"| {env_id} | {seen:.1g} | {paid:.1g} | {span} |", flush=True)
