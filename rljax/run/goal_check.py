"""An env's goals for hindsight, checked on a few steps of random play."""

from contextlib import closing

import numpy as np

from rljax.envs import EnvFactory
from rljax.envs.goals import Goals, checked_rules
from rljax.loop import Actor, EvaluationLoop
from rljax.loop.env_seeds import EVALUATION, env_seeds
from rljax.policy.recording import recorded_episodes
from rljax.replay.hindsight import ACHIEVED, DESIRED

_EPISODES, _STEPS = 8, 16


def checked_goals(factory: EnvFactory) -> Goals:
    rules = checked_rules(factory.spec, factory.backend.goal_rules, factory.options)
    seeds = env_seeds([0], factory.backend.size or 1, EVALUATION)
    with closing(factory.open(seeds, _STEPS)) as envs:
        loop = EvaluationLoop(Actor.random(factory.spec), 1.0, envs, 1, _EPISODES, [0])
        steps = [
            (rows.frame[ACHIEVED][1:], rows.frame[DESIRED][:-1], rows.reward[1:])
            for rows in recorded_episodes(loop, (), _STEPS)
        ]
    return Goals(rules, factory.options, *map(np.concatenate, zip(*steps, strict=True)))
