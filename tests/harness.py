"""Short runs of the real loop."""

from functools import partial

import jax
import numpy as np
import pytest

import rljax
from rljax.run.config import Config
from rljax.run.trainer import Trainer

_REPLAY = {"learning_starts": 16, "batch_size": 32, "steps_per_update": 1, "n_step": 1, "tau": 0.1}
_PQN = {"rollout_steps": 4, "num_minibatches": 2, "num_epochs": 4}
SMALL = {
    "dqn": ("dqn", _REPLAY),
    "pqn": ("pqn", _PQN | {"overlap": False}),
    "pqn-overlap": ("pqn", _PQN | {"overlap": True}),
    "ddpg": ("ddpg", _REPLAY),
}

every_agent = pytest.mark.parametrize("agent", SMALL)
each_algorithm = pytest.mark.parametrize("agent", ["dqn", "pqn", "ddpg"])
envpool_backends = pytest.mark.parametrize("backend", ["envpool", "envpool-callback"])
every_backend = pytest.mark.parametrize("backend", ["envpool", "envpool-callback", "gymnasium"])


def control_env(agent):
    return "Pendulum-v1" if agent == "ddpg" else "CartPole-v1"


def probe(agent, kind):
    return partial(kind, continuous=agent == "ddpg")


def small(agent, settings):
    name, own = SMALL[agent]
    shared = {"hidden_sizes": (32,), "num_envs": 4, "total_steps": 200, "eval_episodes": 0}
    return name, shared | own | settings


def train(agent, env, **settings):
    name, settings = small(agent, settings)
    return rljax.train(name, env, progress=False, **settings)


def make_trainer(agent, env, **settings):
    name, settings = small(agent, settings)
    config = Config.resolve(name, {"env": env, **settings})
    return Trainer(config, config.run.source())


def run_loop(agent, env, **settings):
    """The trainer after its whole budget, and the episodes that ended, `[step, seed, env]`."""
    trainer, chunks = make_trainer(agent, env, **settings), []
    trainer.start()
    while left := trainer.loop.total_rows - trainer.rows:
        chunks.append(trainer.advance(left))
    trainer.envs.raise_error()
    return trainer, jax.tree.map(lambda *parts: np.concatenate(parts), *chunks)


def assert_trees_equal(actual, expected, tolerance=0.0):
    check = partial(np.testing.assert_allclose, atol=tolerance, rtol=tolerance)
    jax.tree.map(check, actual, expected)
