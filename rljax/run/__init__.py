"""One run on the host: its config, its folder, training and evaluation."""

from rljax.policy.evaluation import Evaluation
from rljax.policy.policy import Policy, load_policy
from rljax.run.commands import resume, train
from rljax.run.inspection import Inspection, inspect
from rljax.run.progress import Progress
from rljax.run.result import Run, load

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
