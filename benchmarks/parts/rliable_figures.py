"""rliable's statistics of some random scores, which the tests compare ours with.

python -m venv .venv-rliable && .venv-rliable/bin/pip install rliable 'pandas<3' 'arch<8'
.venv-rliable/bin/python benchmarks/parts/rliable_figures.py > tests/reports/rliable.json
"""

import json

import numpy as np
from rliable import library, metrics

random = np.random.default_rng(0)
x, y = (
    random.lognormal(random.normal(shift, 0.7, 10), 0.5, (5, 10)).round(1) for shift in (0, -0.2)
)
figures = {"scores": [x.tolist(), y.tolist()]}
for name, function, scores in [
    ("IQM", metrics.aggregate_iqm, x),
    ("median", metrics.aggregate_median, x),
    ("mean", metrics.aggregate_mean, x),
    ("optimality gap", metrics.aggregate_optimality_gap, x),
    ("improvement", metrics.probability_of_improvement, (x, y)),
]:
    value, ends = library.get_interval_estimates({name: scores}, function, reps=2_000)
    figures[name] = [float(value[name]), *ends[name].ravel().tolist()]
value, ends = library.create_performance_profile({"x": x}, [0.5, 1], reps=2_000)
figures["profile"] = [value["x"].tolist(), *ends["x"].tolist()]
print(json.dumps(figures))
