"""DQN with a changed loss: a penalty on the likeness of successive states' features.

rljax train dqn --env CartPole-v1 --loss experiments.feature_penalty:penalised --strength 0.01
"""

import rljax


def penalised(batch, online, standard, strength=1e-3):
    likeness = (online.features(batch.observation) * online.features(batch.next_observation)).sum(1)
    return standard + strength * likeness, {"likeness": likeness}


if __name__ == "__main__":
    run = rljax.train(rljax.DQN(loss=penalised, strength=1e-4), "CartPole-v1", total_steps=20_000)
    print("likeness:", run.metrics[-1]["likeness"])
