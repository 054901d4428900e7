"""From run folders to statistics, figures and tables."""

from rljax.reports.reading import results
from rljax.reports.reporting import report

__all__ = ["report", "results"]
