"""The compiled loops: pure functions of an explicit state, with seeds as a leading axis."""

from rljax.loop.acting import Actor, weight_shapes, without_terms
from rljax.loop.compiling import compile_program, kind_for
from rljax.loop.episodes import Episodes
from rljax.loop.evaluation_loop import EvaluationLoop, EvaluationState
from rljax.loop.offline_loop import OfflineLoop
from rljax.loop.training_loop import NEVER, LoopState, TrainingLoop, widened

__all__ = [
    "NEVER",
    "Actor",
    "Episodes",
    "EvaluationLoop",
    "EvaluationState",
    "LoopState",
    "OfflineLoop",
    "TrainingLoop",
    "compile_program",
    "kind_for",
    "weight_shapes",
    "widened",
    "without_terms",
]
