"""Prioritised Double DQN in a loop of your own, which takes only losses and replay from rljax."""

import flax.linen as nn
import gymnasium
import jax
import numpy as np
import optax

from rljax import losses
from rljax.replay import Replay

envs, random = gymnasium.make_vec("CartPole-v1", 8), np.random.default_rng(0)
network = nn.Sequential(
    [nn.Dense(128), nn.LayerNorm(), nn.relu, nn.Dense(128), nn.relu, nn.Dense(2)]
)
optimizer, q_values = optax.adam(1e-3), jax.jit(network.apply)


@jax.jit(donate_argnames="replay")
def learn(params, target_params, opt_state, replay, step):
    batch = replay.sample(jax.random.key(step), 128, gamma=0.99, beta=0.5)

    def loss(params):
        each = losses.dqn(
            q=q_values(params, batch.observation),
            action=batch.action,
            reward=batch.reward,
            next_q=q_values(target_params, batch.next_observation),
            next_online_q=q_values(params, batch.next_observation),
            terminated=batch.terminated,
            gamma=batch.gamma,
        )
        return (batch.weight * each).mean(), each

    grads, each = jax.grad(loss, has_aux=True)(params)
    updates, opt_state = optimizer.update(grads, opt_state)
    params = optax.apply_updates(params, updates)
    target_params = optax.incremental_update(params, target_params, 0.02)
    return params, target_params, opt_state, replay.update_priorities(batch.index, each + 0.01)


observation, _ = envs.reset(seed=0)
params = target_params = network.init(jax.random.key(0), observation)
opt_state, running, returns = optimizer.init(params), np.zeros(8), []
replay = Replay.empty(
    observation=observation, action=np.zeros(8, int), capacity=50_000, n_step=5, prioritized=True
)
for step in range(6_000):
    explore = random.random(8) < max(0.05, 1 - step / 1_000)
    greedy = np.asarray(q_values(params, observation)).argmax(1)
    action = np.where(explore, random.integers(0, 2, 8), greedy)
    next_observation, reward, terminated, truncated, _ = envs.step(action)
    replay = replay.add(
        observation=observation,
        action=action,
        reward=reward,
        terminated=terminated,
        truncated=truncated,
    )
    if step >= 100:
        params, target_params, opt_state, replay = learn(
            params, target_params, opt_state, replay, step
        )
    returns += (running + reward)[terminated | truncated].tolist()
    observation, running = next_observation, np.where(terminated | truncated, 0, running + reward)
print("mean return of the last 20 episodes:", np.mean(returns[-20:]))
