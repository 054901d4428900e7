"""Experience on the device: a ring of time steps, and the ways to read it."""

from rljax.replay.buffer import Replay
from rljax.replay.frames import FrameStack, Masked, Recalled, legal_actions, unmasked
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring, Row
from rljax.replay.rollouts import Rollout, Rollouts
from rljax.replay.samplers import Cadence, LatestSteps, Plan, Sampler, Transitions
from rljax.replay.shifts import random_shift
from rljax.replay.transitions import Later, Transition, sample_uniform, transitions_at

__all__ = [
    "Cadence",
    "FrameStack",
    "Later",
    "LatestSteps",
    "Masked",
    "Plan",
    "Priorities",
    "Recalled",
    "Replay",
    "Ring",
    "Rollout",
    "Rollouts",
    "Row",
    "Sampler",
    "Transition",
    "Transitions",
    "legal_actions",
    "random_shift",
    "sample_uniform",
    "transitions_at",
    "unmasked",
]
