"""REDQ (Chen et al., 2021): many updates for each step, kept honest by many critics.

rljax train sac --env Pendulum-v1 --num-critics 10 --target-critics 2 --steps-per-update 0.05 \\
    --policy-delay 20
"""

import rljax

agent = rljax.SAC(num_critics=10, target_critics=2, steps_per_update=0.05, policy_delay=20)

if __name__ == "__main__":
    run = rljax.train(agent, "Pendulum-v1", total_steps=4_000)
