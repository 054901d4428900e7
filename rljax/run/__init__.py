"""One run on the host: its settings, its folder, and what it leaves behind."""

from rljax.run.evaluation import Evaluation
from rljax.run.policy import Policy
from rljax.run.result import Run, load
from rljax.run.training import train

__all__ = ["Evaluation", "Policy", "Run", "load", "train"]
