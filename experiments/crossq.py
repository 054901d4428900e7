"""CrossQ (Bhatt et al., 2024), with plain BatchNorm: SAC that needs no target networks."""

import flax.linen as nn
import jax
import jax.numpy as jnp

import rljax


class Critic(nn.Module):
    width: int = 256

    @nn.compact
    def __call__(self, observation, action, train):
        x = jnp.concatenate([observation, action], -1)
        for _ in range(2):
            x = nn.relu(nn.Dense(self.width)(nn.BatchNorm(not train)(x)))
        return nn.BatchNorm(not train)(x)


def joint_batch(batch, online, next_action, next_log_prob):
    """Both ends of the transitions go through a critic together, and so share their statistics."""
    ends = (batch.observation, batch.action), (batch.next_observation, next_action)
    both = jax.tree.map(lambda *pair: jnp.concatenate(pair), *ends)
    (q1, next_q1), (q2, next_q2) = (jnp.split(critic(*both), 2) for critic in online.critics)
    each = rljax.losses.sac_critic(
        q1=q1, q2=q2, next_q1=next_q1, next_q2=next_q2, next_log_prob=next_log_prob,
        reward=batch.reward, terminated=batch.terminated, gamma=batch.gamma,
        temperature=jnp.exp(online.temperature),
    )  # fmt: skip
    return {"critic": each}


agent = rljax.SAC(critic_network=Critic(), loss=joint_batch, policy_delay=3)

if __name__ == "__main__":
    run = rljax.train(agent, "Pendulum-v1", total_steps=6_000)
