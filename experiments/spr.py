"""Self-predictive representations (Schwarzer et al., 2021), on the last hidden layer.

rljax train dqn --env Pong-v5 --terms 'experiments.spr:SPR(weight=2.0)'
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

import rljax


class SPR(rljax.agents.Term):
    """Rolls the features forward by the actions, and compares them with the target network's."""

    later_steps: int = 5
    weight: float = 1.0

    @nn.compact
    def __call__(self, batch, online, target, spec):
        code, later = online.features(batch.observation), batch.later
        width = code.shape[-1]
        model = nn.Sequential([nn.LayerNorm(), nn.Dense(width), nn.relu, nn.Dense(width)])
        predictor, embed, predicted = nn.Dense(width), nn.Embed(spec.actions.count, width), []
        for action in later.action.T:
            code += model(code + embed(action))
            predicted.append(predictor(code))
        actual = jax.vmap(target.features, 1, 1)(later.observation)
        actual -= actual.mean((0, 1), keepdims=True)  # or constant features would do
        distance = optax.cosine_distance(jnp.stack(predicted, 1), actual, epsilon=1e-6)
        return self.weight * jnp.where(later.valid, distance, 0).mean(1)


agent = rljax.DQN(terms=[SPR()])

if __name__ == "__main__":
    run = rljax.train(agent, "CartPole-v1", total_steps=50_000)
