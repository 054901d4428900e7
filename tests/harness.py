"""Short runs of the real loop."""

from functools import partial

import chex
import jax
import numpy as np
import pytest

import rljax
from rljax.config.resolving import Config
from rljax.run.program import Program

_REPLAY = {"learning_starts": 16, "batch_size": 32, "steps_per_update": 1, "n_step": 1, "tau": 0.1}
_ROLLOUT = {"rollout_steps": 4, "num_minibatches": 2, "num_epochs": 4}
_ATOMS = {"v_min": -2, "v_max": 14, "num_atoms": 17}
_EXTRAS = {"recurrent": "gru", "memory_size": 16, "sequence_length": 2, "overlap": True}
SMALL = {
    "dqn": _REPLAY,
    "c51": _REPLAY | _ATOMS,
    "qrdqn": _REPLAY | {"num_quantiles": 4},
    "iqn": _REPLAY | {"num_quantiles": 4},
    "rainbow": _REPLAY | _ATOMS,
    "btr": _REPLAY | {"num_quantiles": 4},
    "pqn": _ROLLOUT | {"overlap": False},
    "pqn+overlap": _ROLLOUT | {"overlap": True},
    "tabular-q": {},
    "ddpg": _REPLAY,
    "td3": _REPLAY,
    "sac": _REPLAY,
    "flashsac": _REPLAY | {"critic_hidden_sizes": None, "residual_expansion": 2},
    "drqv2": _REPLAY,
    "ppo": _ROLLOUT,
    "ppo+continuous": _ROLLOUT | _EXTRAS,
    "a2c": {"rollout_steps": 4},
    "reinforce": {"rollout_steps": 8},
}
CONTINUOUS = "ddpg", "td3", "sac", "flashsac", "drqv2", "ppo+continuous"

every_network = pytest.mark.parametrize("agent", [agent for agent in SMALL if agent != "tabular-q"])
# One agent for each way of using a model.
each_algorithm = pytest.mark.parametrize("agent", ["dqn", "pqn", "td3", "sac", "ppo"])
envpool_backends = pytest.mark.parametrize("backend", ["envpool", "envpool-callback"])


def control_env(agent):
    if agent == "tabular-q":
        return "Taxi-v3"
    return "Pendulum-v1" if agent in CONTINUOUS else "CartPole-v1"


def probe(agent, kind):
    return partial(kind, continuous=agent in CONTINUOUS)


def small(agent, settings):
    shared = {"num_envs": 4, "total_steps": 200, "eval_episodes": 0, "diagnostics": False}
    if agent != "tabular-q" and "network" not in settings:
        shared["hidden_sizes"] = (32,)
    return agent.partition("+")[0], shared | SMALL[agent] | settings


def train(agent, env, **settings):
    name, settings = small(agent, settings)
    return rljax.train(name, env, progress=False, **settings)


def make_trainer(agent, env, **settings):
    name, settings = small(agent, settings)
    return Program(*Config.with_factory(name, {"env": env, **settings}))


def run_loop(agent, env, **settings):
    """The trainer after its whole budget, and the episodes that ended, `[step, seed, env]`."""
    trainer, chunks = make_trainer(agent, env, **settings), []
    trainer.start()
    while left := trainer.loop.task.total_rows - trainer.rows:
        chunks.append(trainer.advance(left))
    trainer.raise_error()
    return trainer, jax.tree.map(lambda *parts: np.concatenate(parts), *chunks)


def assert_trees_equal(actual, expected, tolerance=0.0):
    arrays = jax.tree.map(np.asarray, (actual, expected))
    chex.assert_trees_all_close(*arrays, atol=tolerance, rtol=tolerance)
