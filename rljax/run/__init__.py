"""One run on the host: its config, its folder, training and evaluation."""

from rljax.run.evaluation import Evaluation
from rljax.run.inspection import Inspection, inspect
from rljax.run.policy import Policy
from rljax.run.result import Run, load
from rljax.run.training import train

__all__ = ["Evaluation", "Inspection", "Policy", "Run", "inspect", "load", "train"]
