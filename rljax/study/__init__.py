"""Many runs: sweeps, where they run, and their statistics and reports."""

from rljax.study.reading import results
from rljax.study.reporting import report
from rljax.study.sweeping import Study, compare, sweep

__all__ = ["Study", "compare", "report", "results", "sweep"]
