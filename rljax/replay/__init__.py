"""Experience on the device: a ring of time steps, and the ways to read it."""

from rljax.replay.buffer import Replay
from rljax.replay.frames import FrameStack, Masked, legal_actions, unmasked
from rljax.replay.priorities import Priorities
from rljax.replay.ring import Ring, Row
from rljax.replay.transitions import Transition, sample_uniform, transitions_at

__all__ = [
    "FrameStack",
    "Masked",
    "Priorities",
    "Replay",
    "Ring",
    "Row",
    "Transition",
    "legal_actions",
    "sample_uniform",
    "transitions_at",
    "unmasked",
]
