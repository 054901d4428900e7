"""Random network distillation (Burda et al., 2019): a reward for observations that are new.

rljax train ppo --env benchmarks.learning.tasks:Lock --terms experiments.rnd:RND
"""

import flax.linen as nn
import jax

import rljax


class RND(rljax.agents.Term):
    """One network learns to copy another, which stays random. It errs where it has seldom been."""

    size: int = 64

    @nn.compact
    def __call__(self, batch, torso):
        fixed, copy = (nn.Dense(self.size)(torso()(batch.next_observation)) for _ in range(2))
        return rljax.losses.l2_loss(copy, jax.lax.stop_gradient(fixed)).mean(-1)

    def reward(self, batch, torso):
        return self(batch, torso)


agent = rljax.PPO(terms=[RND()])

if __name__ == "__main__":
    run = rljax.train(agent, "MountainCar-v0")
