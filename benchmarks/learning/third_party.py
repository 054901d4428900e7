"""Envs from PyPI train with no adapter code. Prints random play's return beside the learned one.

pip install minatar minigrid highway-env && python benchmarks/learning/third_party.py
"""

import rljax

RUNS = [
    ("dqn", "minatar.gym:BaseEnv", {"env_options": {"game": "breakout"}}, 300_000, 2),
    ("ppo", "minigrid:MiniGrid-Empty-Random-6x6-v0", {}, 150_000, 3),
    ("dqn", "highway_env:highway-fast-v0", {}, 8_000, 1),
]

print("| agent | env | steps | random | each seed | seconds |\n|---|---|--:|--:|--:|--:|")
for agent, env, options, steps, seeds in RUNS:
    random = rljax.inspect(env, **options).returns.mean()
    sizes = {"total_steps": steps, "num_seeds": seeds}
    run = rljax.train(agent, env, eval_greedy=True, progress=False, **sizes, **options)
    scores = ", ".join(f"{score:.3g}" for score in run.summary["eval_returns"])
    row = agent, f"`{env}`", f"{steps:,}", f"{random:.2g}", scores, f"{run.summary['seconds']:.0f}"
    print("|", " | ".join(row), "|", flush=True)
