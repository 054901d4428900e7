"""Measure rljax's speed beside its peers and its limits, and write the page that shows it.

    python benchmarks/speed/speed.py --peers PYTHON --cleanrl CHECKOUT --cleanrl-python PYTHON

Figures go to docs/speed.json, from which the tables in docs/speed.md and its chart are made.
Rows that `--only` leaves out keep their figures. docs/speed.md says how to install the peers.
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import scaling
import solving
import speed_page
from race import LIMITS, Places, enter, race
from workloads import WORKLOADS

ROWS = [*WORKLOADS, *solving.TASKS, "start-up", "scaling"]


def measure(row: str, places: Places, seconds: float, repeats: int) -> Any:
    if row == "start-up":
        return solving.start_up(repeats)
    if row == "scaling":
        return {change: scaling.measure(change) for change in scaling.CHANGES}
    if row in solving.TASKS:
        return solving.solve(row, places.peers, repeats)
    work = WORKLOADS[row]
    with ExitStack() as stack:
        field = enter(stack, row, work, places, LIMITS if work.target else (), wait=True)
        return race(field, seconds, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--peers", type=Path, required=True, help="a Python with SB3, SBX and Tianshou"
    )
    parser.add_argument("--cleanrl", type=Path, required=True, help="a checkout of CleanRL")
    parser.add_argument("--cleanrl-python", type=Path, required=True, help="a Python that runs it")
    parser.add_argument("--rejax", type=Path, help="a Python that has Rejax and rljax")
    parser.add_argument("--only", nargs="*", choices=ROWS, default=ROWS, metavar="ROW")
    parser.add_argument("--seconds", type=float, default=1.5, help="of a turn, at least")
    parser.add_argument("--repeats", type=int, default=3, help="turns, runs or seeds")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
    given = parser.parse_args()
    places, store = Places(*(getattr(given, x) for x in Places._fields)), given.docs / "speed.json"
    figures = json.loads(store.read_bytes()) if store.exists() else {}
    for row in given.only:
        if places.rejax or "-jax-" not in row:
            measured = json.dumps(measure(row, places, given.seconds, given.repeats))
            figures[row] = json.loads(measured, parse_float=lambda x: float(f"{float(x):.4g}"))
            print(row, figures[row], flush=True)
            lines = (f"{json.dumps(x)}: {json.dumps(figures[x])}" for x in ROWS if x in figures)
            store.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    speed_page.write(given.docs, figures)


if __name__ == "__main__":
    main()
