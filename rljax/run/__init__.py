"""One run on the host: its config, its folder, training and evaluation."""

from rljax.run.evaluation import Evaluation
from rljax.run.inspection import Inspection, inspect
from rljax.run.policy import Policy, load_policy
from rljax.run.progress import Progress
from rljax.run.result import Run, load
from rljax.run.training import resume, train

__all__ = [
    "Evaluation",
    "Inspection",
    "Policy",
    "Progress",
    "Run",
    "inspect",
    "load",
    "load_policy",
    "resume",
    "train",
]
