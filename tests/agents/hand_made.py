"""Experience that is written down, so that a test of learning needs no env and no loop."""

import jax
import numpy as np

from rljax.replay import Row

ENVS, STEPS = 4, 13

_REPLAY = {"batch_size": 8, "learning_starts": 0, "steps_per_update": 2, "tau": 0.3}
_ATOMS = {"num_atoms": 5, "v_min": -2, "v_max": 3}
_RAINBOW = dict.fromkeys(("double", "dueling", "prioritized", "noisy"), True) | {"n_step": 3}
_ROLLOUT = {"rollout_steps": 4, "num_minibatches": 2, "num_epochs": 2}
_SINGLE = {"twin_critics": False, "policy_delay": 1, "target_noise": 0}
_A2C = {"clip": None, "num_epochs": 1, "num_minibatches": 1, "gae_lambda": 1}
_MEMORY = {"recurrent": "lstm", "memory_size": 2, "sequence_length": 2}
RECORDED = {
    "dqn": _REPLAY | {"target_update_period": 2, "max_grad_norm": 0.5},
    "dqn+all": _REPLAY | _RAINBOW | {"updates_per_round": 2, "target_update_period": 1},
    "dqn+munchausen": _REPLAY | {"munchausen": True, "optimizer": "rmsprop"},
    "c51": _REPLAY | _ATOMS | {"anneal_learning_rate": True},
    "qrdqn": _REPLAY | {"num_quantiles": 3, "double": True},
    "iqn": _REPLAY | {"num_quantiles": 3, "double": True, "updates_per_round": 2},
    "rainbow": _REPLAY | _ATOMS | _RAINBOW,
    "pqn": _ROLLOUT | {"overlap": True, "huber_delta": 0.5},
    "tabular-q": {},
    "ddpg": _REPLAY | _SINGLE | {"critic_weight_decay": 0.1, "critic_learning_rate": 0.05},
    "td3": _REPLAY | {"n_step": 2},
    "sac": _REPLAY | {"temperature": 0.5},
    "ppo": _ROLLOUT | {"normalize_rewards": True, "clip_value": True, "curiosity": True}
    | {"curiosity_size": 3, "curiosity_strength": 0.5, "max_grad_norm": 0.5},
    "ppo+continuous": _ROLLOUT | _MEMORY | {"overlap": True, "time_horizon": 3},
    "a2c": _A2C | {"rollout_steps": 4, "normalize_advantages": False},
}  # fmt: skip
# With Adam's usual epsilon, the rounding of a gradient near zero would decide its step.
TINY = {"hidden_sizes": (4,), "learning_rate": 0.02, "optimizer_epsilon": 1e-3}


def rows(spec, extras=()):
    """`[time, env]`. Episodes are short, and half of them end by termination.

    `extras` has the shapes of what an agent notes at one step.
    """
    random, shape = np.random.default_rng(0), (STEPS, ENVS)

    def normal(*own):
        return random.normal(size=(*shape, *own)).astype(np.float32)

    lengths = np.array([3, 4, 6, 20])
    age = (np.arange(STEPS)[:, None] % lengths[None]).astype(np.int32)
    terminated = (age == lengths[None] - 1) & (random.random(shape) < 0.5)
    if spec.frame.counts:
        frame = random.integers(spec.frame.counts[0], size=shape, dtype=np.int32)
    else:
        frame = normal(*spec.frame.shape)
    if hasattr(spec.actions, "count"):
        action = random.integers(spec.actions.count, size=shape, dtype=np.int32)
    else:
        action = np.tanh(normal(spec.actions.size))
    reward = np.where(age > 0, normal(), 0)
    noted = jax.tree.map(lambda x: 0.3 * normal(*x.shape[1:]) - 0.5, extras)
    return Row(frame, age, reward, terminated, action, noted)
