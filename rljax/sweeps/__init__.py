"""Many runs: a sweep's trials, and where they run."""

from rljax.sweeps.sweeping import Study, compare, sweep

__all__ = ["Study", "compare", "sweep"]
