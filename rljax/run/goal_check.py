"""An env's goals for hindsight, checked on a few steps of random play."""

from contextlib import closing

import numpy as np

from rljax.envs import EnvFactory
from rljax.envs.goals import Goals, checked_rules
from rljax.loop import Actor
from rljax.policy.evaluation import Evaluator
from rljax.replay.hindsight import ACHIEVED, DESIRED

_EPISODES, _STEPS = 8, 16


def checked_goals(factory: EnvFactory) -> Goals:
    rules = checked_rules(factory.spec, factory.backend.goal_rules, factory.options)
    actor, envs = Actor.random(factory.spec), None if factory.backend.size else 1
    with closing(Evaluator([0], factory, actor, 1, _EPISODES, _STEPS, envs, greedy=False)) as play:
        steps = [
            (rows.frame[ACHIEVED][1:], rows.frame[DESIRED][:-1], rows.reward[1:])
            for rows in play.recorded(())
        ]
    return Goals(rules, factory.options, *map(np.concatenate, zip(*steps, strict=True)))
